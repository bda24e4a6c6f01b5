# Deliveries in which only the ground was classified.
version: 1
codes:
  2: [ground]
drop: [7, 18]
