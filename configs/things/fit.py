"""Fit the head that finds named things, embed the catalogue, and write cityseg_cli/things.safetensors."""

import argparse
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from questions import ABSENT, Question, fit_head, held_out, scene_questions, summary
from safetensors.torch import load_file, save_file
from scenes import CLASSES, SCENES, Outlined, outlined
from scipy import ndimage
from torch import Tensor
from views import list_views

from cityseg_cli.files import BUNDLED_THINGS, ScratchFolder
from cityseg_cli.geometry.grids import LOCAL_GRID
from cityseg_cli.inference.recognition.evidence import Background, Evidence
from cityseg_cli.inference.recognition.patches import patch_grids
from cityseg_cli.inference.recognition.recogniser import Recogniser
from cityseg_cli.inference.recognition.segments import CELL, STEP, Hierarchy, Surface, build_hierarchy
from cityseg_cli.inference.regions import region_at
from cityseg_cli.inference.segmenter import Segmenter
from cityseg_cli.inference.view import Picture
from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.network.siglip import load_siglip
from cityseg_cli.store.prepare import prepare_points
from cityseg_cli.vocabulary.catalogue import catalogue, unchecked_classes

CPU = torch.device("cpu")


def segmented(scene: Outlined, recogniser: Recogniser) -> Hierarchy:
    model = recogniser.model
    with ScratchFolder() as scratch:
        cloud = prepare_points([scene.points], "a scene", scratch / "cloud")
        region = region_at(np.zeros(2, np.int64), cloud, model.network.config.context_radius)
        if scene.classes is None:
            found = recogniser.segment(region, Segmenter.for_search(model, "road", CPU).score(region))
            return Hierarchy(**{name: getattr(found, name) for name in Hierarchy.__annotations__})
    picture, corner = Picture.of(region.scene.local), np.rint(np.divide(region.corner, LOCAL_GRID)).astype(np.intp)
    top, colour = picture.top[corner[0] :, corner[1] :], picture.colour[:, corner[0] :, corner[1] :]
    seen, leaves = top >= 0, np.eye(len(model.classes), dtype="f4")[[model.taxonomy.named(name)[0] for name in CLASSES]]
    leaves = leaves[scene.classes[::STEP, ::STEP][seen[::STEP, ::STEP]]]
    surface, siglip = Surface(seen, colour, region.scene.local.xyz[top, 2], leaves), load_siglip(CPU)
    grids = patch_grids(siglip, picture, corner, seen, lambda _: None)
    return build_hierarchy(surface, recogniser.families.numpy(), grids, siglip)


def piece_truth(scene: Outlined, hierarchy: Hierarchy) -> dict[str, Tensor]:
    """For each thing (2, pieces): the square metres that are it, and that are not. Those at an outline are neither."""
    pieces = hierarchy.pieces.numpy()

    def areas(mask: NDArray[np.bool_]) -> NDArray[np.float64]:
        both = tuple(map(slice, np.minimum(mask.shape, pieces.shape)))
        return np.bincount(pieces[both][mask[both]] + 1, minlength=pieces.max() + 2)[1:] * CELL**2

    truth = {}
    for words, sure in scene.sure.items():
        inside = ndimage.binary_erosion(sure[::STEP, ::STEP], border_value=1)
        outside = ~ndimage.binary_dilation((sure | scene.maybe[words])[::STEP, ::STEP])
        truth[words] = torch.tensor(np.stack([areas(inside), areas(outside)])).float()
    return truth


def all_questions(data: Path, work: Path) -> tuple[list[Question], Background]:
    """The scenes' segments and the words' embeddings are kept in `work`."""
    recogniser, hierarchies, truths = Recogniser(Checkpoint.load(), CPU), [], []
    for number, scene in enumerate(SCENES):
        paths = [work / f"{name}{number}.safetensors" for name in ("segments", "truth")]
        if not all(map(Path.exists, paths)):
            hierarchy = segmented(scene := outlined(scene, list_views(data)), recogniser)
            for parts, path in zip((vars(hierarchy), piece_truth(scene, hierarchy)), paths, strict=True):
                save_file({name: part.contiguous() for name, part in parts.items()}, path)
        hierarchies.append(Hierarchy(**load_file(paths[0])))
        truths.append(load_file(paths[1]))

    listed, path = [entry.words for entry in catalogue()], work / "texts.safetensors"
    texts = load_file(path) if path.exists() else {}
    wanted = {*listed, *ABSENT, *(words for truth in truths for names in truth for words in names.split("|"))}
    if missing := wanted - set(texts):
        save_file(texts := texts | {words: load_siglip(CPU).embed_words(words) for words in missing}, path)
    usual = torch.stack([hierarchy.embeddings.float().mean(1) for hierarchy in hierarchies]).mean(0)
    background = Background.of_catalogue(torch.stack([texts[words] for words in listed]), usual)
    unchecked = recogniser.model.taxonomy.known_leaves(*unchecked_classes())

    def describe(words: str) -> tuple[Tensor, Tensor, Tensor]:
        leaves = recogniser.model.taxonomy.known_leaves(words) & unchecked
        return texts[words], torch.tensor(leaves).float(), torch.tensor([other == words for other in listed])

    evidence = (Evidence(hierarchy, recogniser.families, background) for hierarchy in hierarchies)
    scenes = enumerate(zip(evidence, truths, strict=True))
    return [question for number, scene in scenes for question in scene_questions(number, *scene, describe)], background


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    questions, background = all_questions(args.data, args.work)
    print("With things held out:", summary(questions, held_out(questions)))
    weights = fit_head(questions).state_dict()
    save_file(weights | {"texts": background.texts.half(), "usual": background.usual}, BUNDLED_THINGS)


if __name__ == "__main__":
    main()
