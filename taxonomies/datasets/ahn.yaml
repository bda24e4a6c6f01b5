# Actueel Hoogtebestand Nederland, versions 3 and 4.
version: 1
codes:
  1: [vegetation, object, barrier, pier, tank, pylon, bus shelter, ground solar panel]
  2: [ground]
  6: [building]
  9: [water]
  26: [bridge, object, barrier, pier, tank, pylon, bus shelter, ground solar panel]
