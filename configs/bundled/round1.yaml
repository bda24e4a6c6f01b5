# The bundled model's first round, before it has labelled the drone surveys. See build.sh.
optimiser: {kind: muon, rate: 0.0025}
crops:
  balanced: 0.65
  favoured: {solar panel: 4, swimming pool: 5, sports field: 4, parking lot: 3, road: 1.5, rest of roof: 2, bare soil: 1.5}
  datasets: {simulated: 72, ign: 6, ign-complete: 4, ign-buildings: 1, ahn: 6, asprs: 1, autzen: 8, ground-only: 2}
  planted: {autzen: 0.4}
  augmentation: {thin: 0.12, drop_colour: 0.1}
