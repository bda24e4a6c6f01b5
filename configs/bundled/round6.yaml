# The last round, with more gardens in lidar, whose sheds real labels often leave out. See build.sh.
seed: 6
optimiser: {kind: muon, rate: 0.0011, warmup: 0.01}
crops:
  voxels: 20000
  class_power: 0.3
  balanced: 0.55
  favoured:
    {solar panel: 2, rooftop solar panel: 6, swimming pool: 4, sports field: 8, parking lot: 7, rooftop parking: 3,
     road: 1.5, dirt road: 2, rest of roof: 4, grass: 1.5, bare soil: 1.5, sand: 2.5, greenhouse: 3, door: 2}
  datasets:
    {simulated: 64, unlabelled: 9, ign: 8, ign-complete: 4, ign-buildings: 1, ahn: 6, asprs: 1, autzen: 6, ground-only: 1}
  planted: {autzen: 0.25, unlabelled: 0.4}
  augmentation: {thin: 0.14, drop_colour: 0.1, drop_intensity: 0.45, drop_returns: 0.4}
