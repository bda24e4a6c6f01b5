# Continuing from a trained model on a few tiles, in minutes on a CPU. It is the default after --init of a stage 2.
crops: {voxels: 8000, batch: 4}
optimiser: {rate: 0.0003, warmup: 0.05, weight_decay: 0}
stage2_steps: 600
