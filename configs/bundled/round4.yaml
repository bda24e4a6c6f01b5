# Towns with uneven ground and plainer panels, and drone surveys labelled again. See build.sh.
seed: 4
optimiser: {kind: muon, rate: 0.0016, warmup: 0.01}
crops:
  voxels: 16000
  class_power: 0.3
  balanced: 0.55
  favoured:
    {solar panel: 2, rooftop solar panel: 5, swimming pool: 4, sports field: 6, parking lot: 4, rooftop parking: 2,
     road: 1.5, dirt road: 2, rest of roof: 3, grass: 1.5, bare soil: 1.5, sand: 2.5}
  datasets:
    {simulated: 65, unlabelled: 9, ign: 7, ign-complete: 4, ign-buildings: 1, ahn: 6, asprs: 1, autzen: 6, ground-only: 1}
  planted: {autzen: 0.25, unlabelled: 0.4}
  augmentation: {thin: 0.14, drop_colour: 0.1, drop_intensity: 0.45, drop_returns: 0.4}
