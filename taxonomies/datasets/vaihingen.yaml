# ISPRS Vaihingen 3D: airborne lidar without colour. These are not ASPRS codes.
version: 1
layout:
  files: [Vaihingen3D_*_WITH_REF.pts, Vaihingen3D_*_WITHOUT_REF.pts, Vaihingen3D_*.pts]
  columns: [x, y, z, intensity, return number, number of returns, class]
  units: metres
splits:
  train: Vaihingen3D_Train*
  test: Vaihingen3D_EVAL*
classes: {Power line: 0, Low vegetation: 1, Impervious surface: 2, Car: 3, Fence or hedge: 4, Roof: 5, Facade: 6,
          Shrub: 7, Tree: 8}
codes:
  0: wire
  1: [grass, sports field, bare soil, crop]
  2: [road, sidewalk, parking lot, paved yard, stairs]
  3: [car, truck, bus]
  4: [barrier, hedge]
  5: [roof, rooftop parking]
  6: facade
  7: shrub
  8: tree
