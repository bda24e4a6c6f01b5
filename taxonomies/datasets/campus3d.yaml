# Campus3D, the reduced release: drone photogrammetry of a campus in Singapore, at its finest level of 14 classes.
# Code 0 is unclassified. Sources disagree about 9 and 10; this follows the authors' table of labels.
version: 1
layout:
  files: "*.pcd"
  label_file: "{stem}label14.npy"
  units: metres
splits:
  train: [FASS, YIH, RA, UCC]
  val: PGP
  test: FOE
classes: {Natural: 1, Play field: 2, Sheltered path: 3, Unsheltered path: 4, Bus stop: 5, Car: 6, Bus: 7, Road: 8,
          Roof: 9, Wall: 10, Link: 11, Artificial landscape: 12, Lamp: 13, Other facility: 14}
codes:
  1: [vegetation, grass, bare soil, rock]
  2: sports field
  3: carport  # a covered walkway
  4: [sidewalk, stairs, paved yard]
  5: bus shelter
  6: [car, truck]
  7: bus
  8: [road, parking lot]
  9: [roof, rooftop parking]
  10: facade
  11: bridge  # between buildings
  12: [rest of structure, wall, swimming pool]
  13: street light
  14: [rest of object, rest of street furniture, pole, sign, traffic light, bench, bin, fence, tank, container, parasol,
       clutter]
