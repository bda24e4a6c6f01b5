import numpy as np

from cityseg_cli.clouds.points import Points
from cityseg_cli.store.prepare import prepare_points
from cityseg_cli.store.surroundings import Surroundings


def test_a_scene_is_the_same_from_its_surroundings_alone(tmp_path):
    """It lies in the middle of a roof whose walls are far past the context, over noise that is dropped."""
    random, box = np.random.default_rng(0), (-10_000, -10_000, 10_000, 10_000)
    xy = np.vstack([random.uniform(-130, 130, (400_000, 2)), random.uniform(500, 600, (1000, 2))])
    codes = random.choice(np.int32([2, 7]), len(xy), p=[0.8, 0.2])
    xyz = np.column_stack([xy, 12.0 * (abs(xy) < 100).all(1) - 30 * (codes == 7)])
    chunks = [Points(xyz[rows], codes=codes[rows]) for rows in np.array_split(np.arange(len(xyz)), 3)]
    whole = prepare_points(chunks, "a", tmp_path / "whole", [7])
    part = prepare_points(map(Surroundings(box, 16, [7]), chunks), "a", tmp_path / "part", [7])
    assert part.facts.points == whole.facts.points and part.facts.kept < 0.4 * whole.facts.kept
    assert part.columns["x"].max() < 400_000
    for layer in ("local", "context"):
        expected, found = (getattr(cloud.scene(box, 16), layer) for cloud in (whole, part))
        assert np.array_equal(found.xyz, expected.xyz)
        assert np.allclose(found.lift, expected.lift) and found.lift.min() > 11
