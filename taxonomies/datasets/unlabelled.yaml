# Clouds without labels, for `relabel --model` to label.
version: 1
codes: {}
drop: [7, 18]
