# Hessigheim 3D (H3D), the epoch of March 2018: coloured drone lidar. These are not ASPRS codes.
version: 1
layout:
  files: [Mar18_*_GroundTruth.las, Mar18_*_GroundTruth.laz, Mar18_*_GroundTruth.txt,
          Mar18_*.laz, Mar18_*.las, Mar18_*.txt]
  unlabelled: Mar18_test
  columns: [x, y, z, red, green, blue, intensity, number of returns, return number, class]
  units: metres
splits:
  train: Mar18_train*
  val: Mar18_val*
  test: Mar18_test*
classes: {Low vegetation: 0, Impervious surface: 1, Vehicle: 2, Urban furniture: 3, Roof: 4, Facade: 5, Shrub: 6,
          Tree: 7, Soil or gravel: 8, Vertical surface: 9, Chimney: 10}
codes:
  0: [grass, sports field, crop]
  1: [rest of road, road marking, sidewalk, parking lot, paved yard, stairs]
  2: vehicle
  3: [rest of object, street furniture, fence, guardrail, bus shelter, pylon, wire, crane, container, parasol, clutter]
  4: [rest of roof, rooftop solar panel, skylight, dormer, rooftop equipment, rooftop parking, carport, greenhouse]
  5: facade
  6: [shrub, hedge]
  7: tree
  8: [bare soil, dirt road, rock]
  9: wall
  10: chimney
