# The Autzen stadium survey, as classified by Hobu Inc. in 2021.
version: 1
codes:
  2: [ground]
  5: [vegetation]
  6: [building]
  9: [water]
  15: [pylon]
  17: [bridge]
  19: [object, barrier, pier, tank, pylon, bus shelter, ground solar panel]
  64: [wire]
  65: [car]
  66: [truck]
  68: [barrier]
  73: [fence]
