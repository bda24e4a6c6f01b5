# DublinCity: helicopter lidar, exported from CloudCompare as a folder for each tile with one file for each class.
# It has no codes of its own, and no official split is known. Code 0 is undefined.
version: 1
layout:
  files: [T_*/*.ply, T_*/*.laz, T_*/*.las, T_*/*.txt]
  parts: {0: undefined*, 1: roof*, 2: facade*, 3: door*, 4: window*, 5: street*, 6: sidewalk*, 7: grass*, 8: tree*,
          9: bush*}
  colour: false  # the colours show the classes
  units: metres
classes: {Roof: 1, Facade: 2, Door: 3, Window: 4, Street: 5, Sidewalk: 6, Grass: 7, Tree: 8, Bush: 9}
codes:
  1: [rest of roof, rooftop solar panel, chimney, dormer, rooftop equipment, rooftop parking, carport]
  2: [rest of facade, balcony]
  3: door
  4: [window, skylight]
  5: [road, parking lot]
  6: [sidewalk, paved yard, stairs]
  7: [grass, sports field]
  8: tree
  9: [shrub, hedge]
