# A small network that learns something in seconds on a CPU: for tests and for trying a new dataset.
network:
  encoder: {widths: [16, 32, 32, 64], convolutions: [1, 1, 1, 0], attentions: [0, 0, 0, 1]}
  decoder: {widths: [32, 32, 32], convolutions: [0, 1, 0], attentions: [0, 0, 0]}
  context: {widths: [16, 16, 32], convolutions: [0, 1, 1], attentions: [0, 0, 0]}
  context_radius: 16
  embedding: 32
crops: {voxels: 3000, batch: 8, loss_points: 512}
optimiser: {kind: muon, rate: 0.006}
stage1_steps: 100
stage2_steps: 300
