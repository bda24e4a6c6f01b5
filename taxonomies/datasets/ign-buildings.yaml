# LiDAR HD tiles in which only ground and buildings were classified.
version: 1
codes:
  1: [ground, vegetation, object, barrier, pier, tank, pylon, bus shelter, ground solar panel]
  2: [ground]
  6: [building]
