# Continuing from a trained model on a few tiles, in minutes on a CPU. It is the default after --init of a stage 2.
crops: {voxels: 6000, batch: 4, balanced: 0.8}
optimiser: {kind: muon, rate: 0.0005, weight_decay: 0}
stage2_steps: 600
