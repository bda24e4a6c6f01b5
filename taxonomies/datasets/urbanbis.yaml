# UrbanBIS: aerial photogrammetry of Chinese cities, as CITY/SPLIT/AreaN.txt.
version: 1
layout:
  files: ["*/*/Area*.txt", "Yingrenshi*.txt"]
  columns: [x, y, z, red, green, blue, class]
  units: metres
splits:
  train: train/*
  val: val/*
  test: [test/*, Yingrenshi/*, Yingrenshi*]
classes: {Terrain: 0, Vegetation: 1, Water: 2, Bridge: 3, Vehicle: 4, Boat: 5, Building: 6}
codes:
  0: ground
  1: vegetation
  2: water
  3: bridge
  4: [rest of vehicle, car, truck, bus, train, bike, motorcycle]
  5: boat
  6: building
