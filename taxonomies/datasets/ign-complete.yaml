# LiDAR HD tiles whose code 1 is known to hold no ground and no building.
version: 1
codes:
  1: [vegetation, object, barrier, pier, tank, pylon, bus shelter, ground solar panel]
  2: [ground]
  3: [ground, vegetation]
  4: [vegetation]
  5: [vegetation]
  6: [building]
  9: [water]
  17: [bridge]
  64: [object, barrier, pier, tank, pylon, bus shelter, ground solar panel]
drop: [65, 66]  # artefacts, and points that were never measured
