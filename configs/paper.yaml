# The paper's section 4.1. docs/paper.md has the commands, and where we depart from it.
network:
  blocks: ptv3
  encoder: {widths: [32, 64, 128, 256, 512], convolutions: [2, 2, 2, 6, 2], attentions: [2, 2, 2, 6, 2]}
  decoder: {widths: [64, 64, 128, 256], convolutions: [2, 2, 2, 2], attentions: [2, 2, 2, 2]}
  context: null  # one encoder for both branches, as in equations 1 and 2
  context_radius: 64
  patch: 1024
  head_width: 16
  mlp_ratio: 4
  inputs: [colour]
crops:
  shape: count
  voxels: 65536
  context_points: 655360
  batch: 16
  loss_points: 16384
  augmentation: {thin: 0}
optimiser: {kind: adamw, rate: 0.005}
losses: {hinge: 0.3}
replay: {weight: 0}
# 100 epochs in all. The paper does not say how the stages share them.
stage1_epochs: 10
stage2_epochs: 90
