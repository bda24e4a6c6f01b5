"""Fit the model that says whether two neighbouring parts of a canopy are one tree, on simulated scenes alone.

python benchmarks/fit_crowns.py cityseg_cli/geometry/crowns.npz     # needs scikit-learn
"""

import sys
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.neural_network import MLPClassifier

from cityseg_cli.geometry.crowns import PIXEL, Crowns, same_tree
from cityseg_cli.geometry.masks import closed
from cityseg_cli.geometry.overhead import shown_cells
from cityseg_cli.simulator.appearance import finishes
from cityseg_cli.simulator.appearance.material import codes
from cityseg_cli.simulator.appearance.textures import load_photos
from cityseg_cli.simulator.appearance.theme import draw_theme
from cityseg_cli.simulator.objects import plants
from cityseg_cli.simulator.options import Place, SimulationOptions
from cityseg_cli.simulator.randomness import Random
from cityseg_cli.simulator.run import tile_scene
from cityseg_cli.simulator.scene import Scene
from cityseg_cli.simulator.sensors import lidar, photogrammetry

PLACES = (Place.FOREST, Place.SUBURB, Place.CAMPUS, Place.VILLAGE, Place.AVENUES, Place.RESORT, Place.FARM)
TOWNS, STANDS, SIZE, FIRST_SEED, VIEWS = 56, 8, 96, 90_000, 3
TREE_CODES = [codes()[name] for name in ("broadleaf tree", "conifer", "palm tree")]
HIDDEN, PASSES = 16, 2


def stand(rand: Random) -> Scene:
    """A closed forest that is mostly conifers, which the towns seldom have."""
    scene = Scene(SIZE, rand, draw_theme(rand), 0.01, load_photos(None))
    scene.terrain.paint(scene.bounds.inset(-1), finishes.open_ground(rand, scene.theme))
    tallest, unevenness, broadleaves = rand.uniform(14, 36), rand.uniform(0.2, 0.6), rand.uniform(0, 0.3)
    spacing = 2.5 + tallest * rand.uniform(0.1, 0.2)
    for cell in scene.bounds.cells(spacing, spacing):
        height, at = tallest * (1 - unevenness * rand.random()), scene.somewhere(cell, 1, 1).centre
        plants.tree(scene, at, *((0.7 * height, "broadleaf tree") if rand.chance(broadleaves) else (height, "conifer")))
    return scene


def scanned(number: int) -> tuple[np.ndarray, np.ndarray]:
    """X, Y and height of each point, and the number of its tree or 0."""
    rand, options = Random(f"crowns {number}"), SimulationOptions(SIZE, place=PLACES[number % len(PLACES)])
    scene = tile_scene(FIRST_SEED + number, 0, options) if number < TOWNS else stand(rand)
    world = scene.finish()
    points = lidar.scan(world, rand, 12, False) if number % 4 else photogrammetry.reconstruct(world, rand, 12)
    xyz, owners, leafy = points.xyz.copy(), np.zeros(len(points.xyz), int), np.isin(points.codes, TREE_CODES)
    if trees := [each for each in scene.instances() if each.kind == "tree"]:
        # Fronds and branches count as small blobs.
        parts = [np.vstack([t.blobs, np.pad(t.faces.mean(1), ((0, 0), (0, 2)), constant_values=0.7)]) for t in trees]
        blobs, tree_of = np.vstack(parts), np.repeat(np.arange(len(trees)), list(map(len, parts)))
        near = KDTree(blobs[:, :3]).query(xyz[leafy], 10)[1].clip(max=len(blobs) - 1)
        distances = np.square((xyz[leafy, None] - blobs[near, :3]) / blobs[near][..., [3, 3, 4]]).sum(2)
        owners[leafy] = tree_of[near[np.arange(len(near)), distances.argmin(1)]] + 1
        xyz[:, 2] -= np.array([0, *(tree.ground for tree in trees)])[owners]
    return xyz, owners


def views(number: int, xyz: np.ndarray, owners: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Canopies and their cells' trees, thinned and stretched at random.

    The simulator's crowns widen in step with their height. Real low trees are wider, and those in a stand narrower.
    """
    rand, height = Random(number), np.median(xyz[owners > 0, 2]) if owners.any() else 10
    usual = (np.clip(height, 4, 10) / 10) ** -0.3 if number < TOWNS else 0.7
    for _ in range(VIEWS):
        wider, kept = (
            usual * rand.spread(0.85, 1.55),
            np.flatnonzero(rand.arrays().random(len(xyz)) < rand.spread(0.2, 1.5)),
        )
        kept = kept[np.lexsort((xyz[kept, 2], owners[kept] > 0))]  # the last of a cell stays
        cells = tuple((xyz[kept, :2].clip(0, SIZE) * wider / PIXEL).astype(int).T)
        trees = np.full([int(SIZE * wider / PIXEL) + 1] * 2, -1)
        heights = np.zeros(trees.shape, np.float32)
        trees[cells], heights[cells] = owners[kept], xyz[kept, 2] * (owners[kept] > 0) * rand.spread(0.8, 1.25)
        shown = shown_cells(trees >= 0, closed(trees >= 0, 2))
        if heights.max() > 3:
            yield heights.take(shown), trees.take(shown).clip(0)


def examples(heights: np.ndarray, trees: np.ndarray, weights: dict | None) -> Iterator[np.ndarray]:
    """Features, the answer and a weight for each pair that is met while the truth, or else the model, merges."""
    crowns, known, seen = Crowns(heights), trees > 0, set()
    while True:
        pairs, features = crowns.neighbours()
        numbers, shape = crowns.of_cells(), (len(crowns.numbers), trees.max() + 1)
        main = np.asarray(sparse.csr_array((np.ones(known.sum()), (numbers[known], trees[known])), shape).argmax(1))
        same, sizes = np.equal(*main[pairs].T), np.bincount(numbers.ravel(), minlength=shape[0])[pairs]
        keys = list(map(tuple, np.hstack([pairs, sizes]).tolist()))
        yield np.column_stack([features, same, np.sqrt(sizes.min(1))])[[key not in seen for key in keys]]
        seen.update(keys)
        if not crowns.merge(pairs, same_tree(features, weights) if weights else same * (20 - features[:, 0])):
            return


def fitted(canopies: list[tuple[np.ndarray, np.ndarray]]) -> dict[str, np.ndarray]:
    weights, rows = None, []
    for _ in range(PASSES):
        rows += [each for heights, trees in canopies for each in examples(heights, trees, weights)]
        table = np.vstack(rows)
        table = table[np.random.default_rng(0).choice(len(table), 120_000, p=table[:, -1] / table[:, -1].sum())]
        features, same = table[:, :-2], table[:, -2]
        mean, spread = features.mean(0), features.std(0)
        model = MLPClassifier(
            (HIDDEN,), "tanh", alpha=0.03, batch_size=512, learning_rate_init=0.01, n_iter_no_change=3, random_state=0
        ).fit((features - mean) / spread, same)
        hidden = model.coefs_[0] / spread[:, None]
        weights = {
            "hidden": hidden,
            "hidden_bias": model.intercepts_[0] - mean @ hidden,
            "output": model.coefs_[1][:, 0],
            "output_bias": model.intercepts_[1][0],
        }
    return weights


if __name__ == "__main__":
    np.savez(sys.argv[1], **fitted([view for n in range(TOWNS + STANDS) for view in views(n, *scanned(n))]))
