"""Fits the panel network, prints its scores on held-out pictures, and writes the bundled weights.

Few pictures have masks. So between rounds it outlines the panels on the others itself, held to their labelled points
and to the register, and finds the places without panels where it is most tempted.
"""

import argparse
import zlib
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from panel_pictures import NO, UNKNOWN, YES, Scene, cut, degraded, labelled_scenes, planted, with_register
from safetensors.torch import load_file, save_file
from samples import read_labels
from scipy import ndimage
from torch.nn import functional
from views import list_views

from cityseg_cli.files import BUNDLED_PANELS
from cityseg_cli.network.attention import bf16
from cityseg_cli.network.loading import hub_file
from cityseg_cli.network.panel_network import STRIDE, PanelNetwork

PRETRAINED = ("timm/resnet18.a1_in1k", "model.safetensors")
REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
ROUNDS, BATCH, RATE = (600, 1000, 2000, 2200), 24, 1.5e-3
LARGEST = 512  # cells along what is looked at in one piece
DENSE = ("in-vasai", "tz-zanzibar", "banepa")  # most like the surveys that show panels
# The share of the crops around each kind of place, and how many of those are planted on.
POOLS = {"masked": (0.08, 0.1), "panel": (0.28, 0.1), "roof": (0.28, 0.75), "other": (0.08, 0.1), "hard": (0.28, 0.25)}

Places = list[tuple[Scene, NDArray[np.floating]]]


def split(scenes: list[Scene]) -> tuple[list[Scene], list[Scene]]:
    """Holds out the south of Vasai, and a fifth of the labelled chips that may have panels."""
    kept, held_out = [], []
    for scene in scenes:
        if scene.source == "in-vasai":
            middle = len(scene.rgb) // 2
            kept.append(scene.rows(0, middle))
            held_out.append(scene.rows(middle, 2 * middle))
        else:
            chip = scene.source in ("fresno", "pv01") or (scene.source == "bern" and bool(scene.words))
            (held_out if chip and zlib.crc32(scene.name.encode()) % 5 == 0 else kept).append(scene)
    return kept, held_out


@torch.no_grad()
def probabilities(network: PanelNetwork, rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    if max(rgb.shape) > LARGEST:
        axis = int(np.argmax(rgb.shape))
        return np.concatenate([probabilities(network, half) for half in np.array_split(rgb, 2, axis)], axis)
    padded = np.pad(rgb, [(0, -side % STRIDE) for side in rgb.shape[:2]] + [(0, 0)], "reflect")
    with bf16(torch.device("cpu")):
        logits = network.eval()(torch.from_numpy(padded).permute(2, 0, 1)[None].float())
    return logits[0, : rgb.shape[0], : rgb.shape[1]].sigmoid().numpy()


def middles(cells: NDArray[np.bool_]) -> list[NDArray[np.floating]]:
    """Of the patches of a square metre or more."""
    patches, _ = ndimage.label(cells)
    large = np.flatnonzero(np.bincount(patches[cells], minlength=1) >= 25)
    return list(map(np.array, ndimage.center_of_mass(cells, patches, large)))


def outline(scene: Scene, found: NDArray[np.float32]) -> None:
    """Makes the network's answer the scene's truth, where that is sure or has support."""
    patches, count = ndimage.label(found > 0.6)
    means = ndimage.mean(found, patches, np.arange(1, count + 1))
    kept = np.append(False, means > {True: 0.8, None: 0.9, False: 0.97}[scene.registered])
    at_points = patches[tuple(scene.points.T)]
    kept[at_points[[words == "solar panel" for words in scene.words]]] = True
    kept[at_points[["solar panel" not in words for words in scene.words]]] = kept[0] = False
    missed = scene.registered and not kept.any()
    empty = found < (0.03 if missed else 0.85 if scene.registered is False and not kept.any() else 0.3)
    scene.truth = np.select([kept[patches], empty], [YES, NO], UNKNOWN).astype(np.uint8)
    scene.mark_points()


def first_pools(scenes: list[Scene]) -> dict[str, Places]:
    pools: dict[str, Places] = {name: [] for name in POOLS}
    for scene in scenes:
        if scene.source == "pv01":
            pools["masked"] += [(scene, middle) for middle in middles(scene.truth == YES)[:3]]
        for point, words in zip(scene.points, scene.words, strict=True):
            pool = "panel" if words == "solar panel" else "roof" if words == "roof" else "other"
            pools[pool] += [(scene, point)] * (3 if scene.from_cloud else 1)
    return pools | {"hard": pools["roof"]}


def next_pools(network: PanelNetwork, scenes: list[Scene], unmasked: list[Scene]) -> dict[str, Places]:
    pools, outlined = first_pools(scenes) | {"hard": []}, set(map(id, unmasked))
    for scene in scenes:
        if id(scene) in outlined or scene.from_cloud or scene.words:
            found = probabilities(network, scene.rgb)
            if id(scene) in outlined:
                outline(scene, found)
                pools["panel"] += [(scene, middle) for middle in middles(scene.truth == YES)[:2]]
                pools["roof"] += [(scene, np.divide(found.shape, 2))] * (scene.registered is False)
            tempting = [(scene, middle) for middle in middles((found > 0.4) & (scene.truth == NO))]
            pools["hard"] += tempting * (3 if scene.source in DENSE else 1)
    return pools


def train(network: PanelNetwork, pools: dict[str, Places], steps: int, random: np.random.Generator) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, steps, pct_start=0.08)
    whole = [(scene, at) for scene, at in pools["masked"] + pools["panel"] if (scene.truth == YES).sum() > 100]
    network.train()
    for _ in range(steps):
        crops = []
        for name in random.choice(list(POOLS), BATCH, p=[share for share, _ in POOLS.values()]):
            scene, middle = pools[name][random.integers(len(pools[name]))]
            rgb, truth = cut(scene, middle + random.normal(0, 12, 2), random)
            rgb = planted(rgb, truth, whole, random) if random.random() < POOLS[name][1] else rgb
            crops.append((degraded(rgb, scene.from_cloud, random), truth))
        images, truth = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        with bf16(torch.device("cpu")):
            logits = network(images.permute(0, 3, 1, 2).float())
        losses = functional.binary_cross_entropy_with_logits(logits, (truth == YES).float(), reduction="none")
        # A small array, or a single labelled point, counts for more than its cells. So does a false panel.
        yes, no = (part / (part.sum((1, 2), keepdim=True) + 5) ** 0.6 for part in (truth == YES, truth == NO))
        weights = 0.6 * yes + no * (1 + 6 * logits.detach().sigmoid())
        optimiser.zero_grad()
        ((losses * weights).sum() / weights.sum()).backward()
        optimiser.step()
        schedule.step()


def report(network: PanelNetwork, scenes: list[Scene]) -> None:
    """Of the labelled points and the masks' cells, on pictures that are made to look like clouds."""
    random = np.random.default_rng(0)
    for source in sorted({scene.source for scene in scenes}):
        found, truth = [], []
        for scene in (scene for scene in scenes if scene.source == source):
            found.append(probabilities(network, scene.rgb if scene.from_cloud else degraded(scene.rgb, False, random)))
            truth.append(scene.truth)
        said, truth = (np.concatenate([each.ravel() for each in part]) for part in (found, truth))
        shares = (
            f"over {least}: {(said[truth == YES] > least).sum() / max(1, (truth == YES).sum()):.0%} found, "
            f"{(said[truth == NO] > least).mean():.2%} of the rest taken"
            for least in (0.5, 0.9)
        )
        print(f"{source}:", "; ".join(shares), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds sites.yaml, train and pictures")
    parser.add_argument("bern", type=Path, help="a clone of github.com/longobucco/bern-heat-pump-detection")
    parser.add_argument("--work", type=Path, required=True, help="where rendered surveys and finished rounds are kept")
    args = parser.parse_args()

    views = list_views(args.data, ["pictures"])
    scenes = with_register(labelled_scenes(read_labels(views), views, lambda view: view.load(args.work)), args.bern)
    scenes, held_out = split(scenes)
    unmasked = [scene for scene in scenes if scene.name.startswith(("bern", "fresno/solar"))]
    torch.manual_seed(0)
    network = PanelNetwork().to(memory_format=torch.channels_last)
    network.load_state_dict(load_file(hub_file(*PRETRAINED, REVISION)), strict=False)
    for number, steps in enumerate(ROUNDS):
        if not (path := args.work / f"panels{number}.safetensors").exists():
            pools = next_pools(network, scenes, unmasked) if number else first_pools(scenes)
            print(f"Round {number + 1}:", {name: len(places) for name, places in pools.items()}, flush=True)
            train(network, pools, steps, np.random.default_rng(number))
            save_file({name: value.half().contiguous() for name, value in network.state_dict().items()}, path)
        network.load_state_dict(load_file(path))
        report(network, held_out)
    BUNDLED_PANELS.write_bytes(path.read_bytes())


if __name__ == "__main__":
    main()
