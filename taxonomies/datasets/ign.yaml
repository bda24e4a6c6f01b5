# IGN's LiDAR HD (France). Code 1 is unlabelled, because most tiles leave parts of roofs and ground in it.
version: 1
codes:
  2: [ground]
  3: [ground, vegetation]
  4: [vegetation]
  5: [vegetation]
  6: [building]
  9: [water]
  17: [bridge]
  64: [object, barrier, pier, tank, pylon, bus shelter, ground solar panel]
drop: [65, 66]  # artefacts, and points that were never measured
