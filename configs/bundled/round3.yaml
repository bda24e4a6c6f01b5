# With as many crops from the newest towns as from all the earlier ones. See build.sh.
seed: 3
optimiser: {kind: muon, rate: 0.0016, warmup: 0.01}
crops:
  voxels: 15000
  class_power: 0.35
  balanced: 0.55
  favoured:
    {solar panel: 2, rooftop solar panel: 6, swimming pool: 4, sports field: 5, parking lot: 4, rooftop parking: 1,
     road: 1.5, rest of roof: 3, grass: 1.5, bare soil: 1.5}
  datasets:
    {simulated: 65, unlabelled: 9, ign: 7, ign-complete: 4, ign-buildings: 1, ahn: 6, asprs: 1, autzen: 6, ground-only: 1}
  planted: {autzen: 0.3, unlabelled: 0.4}
  augmentation: {thin: 0.12, drop_colour: 0.1}
