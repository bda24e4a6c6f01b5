# FRACTAL: patches of 50 m from IGN's LiDAR HD, once its ZIP files are unpacked.
version: 1
layout:
  files: ["*.laz", "*.las"]
  units: metres
splits:
  train: TRAIN-*
  val: VAL-*
  test: TEST-*
classes: {Other: 1, Ground: 2, Vegetation: [3, 4, 5], Building: 6, Water: 9, Bridge: 17, Permanent structure: 64}
codes:
  1: [rest of object, vehicle, street furniture, crane, container, parasol, clutter, barrier]
  2: ground
  3: vegetation  # not grass, which would take mown lawns from the ground
  4: vegetation
  5: vegetation
  6: building
  9: water
  17: bridge
  64: [rest of structure, pylon, wire]
drop: [65, 66]  # artefacts, and points that were never measured
