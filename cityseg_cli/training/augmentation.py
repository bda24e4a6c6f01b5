"""Random changes to a crop and its context alike, so that one survey stands for many."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from cityseg_cli.geometry.grids import Window
from cityseg_cli.training.config import Augmentation

Pair = tuple[Window, Window]  # local voxels, context voxels


def thin(local: Window, context: Window, share: float, random: Generator) -> Pair:
    """Keep a share of the points. A context voxel lasts as long as any of its points would."""
    low, high = local.xyz[:, :2].min(0), local.xyz[:, :2].max(0)
    x, y = context.xyz[:, 0], context.xyz[:, 1]
    outside = (x < low[0]) | (x > high[0]) | (y < low[1]) | (y > high[1])
    lasts = random.random(len(context)) > (1 - share) ** context.counts
    local = local.take(np.sort(random.choice(len(local), max(1, round(share * len(local))), replace=False)))
    return local, Window.join([context.where(outside & lasts), local])


def move(local: Window, context: Window, chances: Augmentation, random: Generator) -> Pair:
    """Points that were sampled on a grid leave holes on a turned one, which `segment` never meets: so most crops are
    only turned by quarters and shifted by whole voxels."""
    matrix = np.eye(3)[[*random.permutation(2), 2]] * [*random.choice([-1, 1], 2), 1]
    if random.random() < chances.rotate:
        turn = Rotation.from_euler("zxy", [random.uniform(0, 2 * np.pi), *random.normal(0, 0.015, 2)]).as_matrix()
        matrix = turn @ matrix * random.uniform(0.85, 1.12) * np.array([[1], [1], [random.uniform(0.85, 1.2)]])
    local, context = (part.moved(matrix, np.zeros(3)) for part in (local, context))
    lowest = [min(local.xyz[:, axis].min(), context.xyz[:, axis].min()) for axis in range(3)]
    shift = random.integers(1, 17, 3) - np.floor(lowest)
    return local.moved(np.eye(3), shift), context.moved(np.eye(3), shift)


def recolour(local: Window, context: Window, random: Generator) -> Pair:
    """Another camera on another day: saturation, white balance, exposure, gamma, haze and noise."""
    saturation = np.exp(random.normal(0.05, 0.28))
    balance = random.normal(0, 0.03) * np.array([1, 0, -1]) + random.normal(0, 0.008, 3)  # mostly warm to cool
    mix = (np.eye(3) * saturation + (1 - saturation) / 3) * np.exp(balance + random.normal(0, 0.18))
    haze, noise = max(0.0, random.normal(0, 0.08)), 7 * random.random() ** 2
    tones = np.linspace(0, 1, 256) ** np.exp(random.normal(0, 0.2)) * (1 - haze) + haze * 0.7
    curve = np.maximum(tones * 255, 1).round().astype(np.uint8)

    def apply(part: Window) -> Window:
        present = (part.colour[:, 0] | part.colour[:, 1] | part.colour[:, 2]) > 0
        mixed = part.colour @ mix.astype(np.float32) + noise * random.standard_normal((len(part), 1), np.float32)
        return replace(part, colour=curve[mixed.clip(0, 255).astype(np.uint8)] * present[:, None])

    return apply(local), apply(context)


def augment(local: Window, context: Window, chances: Augmentation, random: Generator) -> Pair:
    local, context = move(local, context, chances, random)
    dropped = {"colour": chances.drop_colour, "intensity": chances.drop_intensity, "returns": chances.drop_returns}
    for name, chance in dropped.items():
        if random.random() < chance:
            local, context = (replace(part, **{name: np.zeros_like(getattr(part, name))}) for part in (local, context))
    if random.random() < chances.recolour and context.colour.any():
        local, context = recolour(local, context, random)
    return local, context
