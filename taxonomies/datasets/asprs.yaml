# The standard classes of the LAS specification. Codes 0 and 1, and any not listed, are unlabelled.
version: 1
codes:
  2: [ground]
  3: [ground, vegetation]  # low vegetation includes grass, which is ground here
  4: [vegetation]
  5: [vegetation]
  6: [building]
  9: [water]
  10: [railway]
  11: [road]
  13: [wire]
  14: [wire]
  15: [pylon]
  17: [bridge]
drop: [7, 18]
# What `segment` writes without --labels. Everything else becomes 1. `above` is metres over the ground.
written:
  - {label: ground, covers: ground, code: 2}
  - {label: low vegetation, covers: vegetation, code: 3}
  - {label: medium vegetation, covers: vegetation, code: 4, above: 0.5}
  - {label: high vegetation, covers: vegetation, code: 5, above: 2}
  - {label: building, covers: building, code: 6}
  - {label: water, covers: water, code: 9}
  - {label: wire, covers: wire, code: 14}
  - {label: transmission tower, covers: pylon, code: 15}
  - {label: bridge deck, covers: bridge, code: 17}
