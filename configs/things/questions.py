"""Asking each outlined scene for what it holds and for what it lacks, and fitting the head to the answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cityseg_cli.inference.recognition.evidence import Evidence
from cityseg_cli.network.thing_head import FEATURES, ThingHead, joint_odds

# Things that are outlined wherever they occur, so a scene without an outline lacks them.
RARE = """
    tennis court, basketball court, volleyball court, running track, baseball diamond, skate park, playground,
    helipad, storage tank, aeroplane, boat, railway, greenhouse, cemetery, beach, vineyard, orchard, roundabout,
    football pitch, crane, mini golf, grandstand, excavator, wind turbine, dome, fountain, bus, sand bunker,
    electrical substation, bridge, train, swimming pool, zebra crossing, ploughed field, shipping container,
    thatched roof, glass roof, water tower, pier, church, palm tree, scrapyard, rice paddy, trampoline, log pile,
    cricket ground, petrol station, green roof
"""
ABSENT = [words.strip() for words in RARE.split(",")]
DOUBTFUL = {"football pitch": "baseball", "baseball diamond": "baseball", "ploughed field": "vineyard", "dome": "round"}
SAMPLE, STEPS, BATCH, DECAY = 160, 300, 32, 0.004  # pieces of a question; questions of a step
# Where the linear weights start, and are drawn toward: those of a segment's log-odds, then of its say. Few scenes show
# how far the network's own class is to be trusted, so that weight stays near its start.
ODDS = {
    "lead": 1.5,
    "lead_over_unrelated": 0.5,
    "match_gap": 1.5,
    "lead_gap": 1.5,
    "match": 0.5,
    "small": 0.5,
    "large": -1,
}
ODDS |= {"family": 0.7, "raised": 0.5, "own_class": 2}
SAY = {"lead": 0.5, "match_gap": 0.5, "lead_gap": 0.5, "small": 1.5, "large": -2.5, "compactness": 1}
START = torch.tensor([[weights.get(name, 0.0) for name in FEATURES] for weights in (ODDS, SAY)])
PHANTOM, PHANTOM_WEIGHT = 40.0, 0.6  # an absent thing costs the weight times log(1 + square metres / PHANTOM)
LENIENCE = 1.5  # added to the log-odds. With things held out, a strict fit made lenient beats a lenient fit.


@dataclass(frozen=True)
class Question:
    scene: int
    thing: str  # the first of its words
    words: str
    hidden: bool  # whether the words were left out of the catalogue
    features: Tensor  # (segments, FEATURES)
    levels: Tensor  # (levels, pieces)
    inside: Tensor  # (pieces,) square metres of the thing
    outside: Tensor  # (pieces,) square metres that are surely not it

    def areas(self, head: ThingHead) -> tuple[float, float, float]:
        """Square metres that are rightly found, wrongly found, and to be found."""
        found = joint_odds(head(self.features)[self.levels]) > 0
        return float(self.inside[found].sum()), float(self.outside[found].sum()), float(self.inside.sum())


def scene_questions(
    scene: int,
    evidence: Evidence,
    truth: dict[str, tuple[Tensor, Tensor]],
    describe: Callable[[str], tuple[Tensor, Tensor, Tensor]],
) -> Iterator[Question]:
    """`describe` gives the words' embedding, their trained leaves and their own place in the catalogue."""
    levels = evidence.hierarchy.levels
    areas, present = evidence.hierarchy.areas[: levels.shape[1]], " ".join(truth)
    lacked = [words for words in ABSENT if words not in present and DOUBTFUL.get(words, words) not in present]
    for number, (names, parts) in enumerate((truth | dict.fromkeys(lacked, (areas * 0, areas))).items()):
        for words in names.split("|"):
            text, leaves, own = describe(words)
            for hidden in (False, True) if names in truth else (bool((number + scene) % 2),):
                features = evidence.features(text, leaves, own & hidden)
                yield Question(scene, names.split("|")[0], words, hidden, features, levels, *parts)


def _sampled(question: Question) -> tuple[Tensor, Tensor, Tensor]:
    """Pieces that are large, likely or the thing are drawn more often, and count for less."""
    inside, outside = question.inside, question.outside
    likely = (question.features @ START[0])[question.levels].amax(0).sigmoid() * outside.sqrt()
    chances = sum(part / part.sum().clamp(min=1e-9) for part in (inside, outside, likely, likely))
    chances /= chances.sum()
    pieces = torch.searchsorted(chances.cumsum(0), (torch.arange(SAMPLE) + 0.5) / SAMPLE)
    weights = 1 / (SAMPLE * chances[pieces])
    return question.features[question.levels[:, pieces]], inside[pieces] * weights, outside[pieces] * weights


def fit_head(questions: Sequence[Question]) -> ThingHead:
    """For the IoU of what is there and the area of what is not, with a cross-entropy that keeps the rest in order."""
    torch.manual_seed(0)
    features, inside, outside = map(torch.stack, zip(*map(_sampled, questions), strict=True))
    there, head = inside.sum(1) > 0, ThingHead()
    things = [(question.scene, question.thing) for question in questions]
    chances = torch.tensor([1 / things.count(thing) for thing in things])
    head.direct.weight.data, head.direct.bias.data = START.clone(), torch.zeros(2)
    head.bent[2].weight.data.zero_()
    optimiser = torch.optim.Adam(head.parameters(), 0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        rows = torch.cat(
            [(chances * kind).multinomial(count, True) for kind, count in ((there, BATCH), (~there, BATCH // 2))]
        )
        odds = joint_odds(head(features[rows]).transpose(0, 1))
        found, size = odds.sigmoid(), inside[rows].sum(1)
        right, wrong = (found * inside[rows]).sum(1), (found * outside[rows]).sum(1)
        entropy = (functional.softplus(-odds) * inside[rows] + functional.softplus(odds) * outside[rows]).sum(1)
        loss = 1 - (right / (size + wrong))[:BATCH].mean() + 0.3 * (entropy / (size + 1))[:BATCH].log1p().mean()
        loss += PHANTOM_WEIGHT * (wrong[BATCH:] / PHANTOM).log1p().mean()
        loss += DECAY * (
            (head.direct.weight - START).square().sum() / 4
            + sum(layer.weight.square().sum() for layer in head.bent[::2])
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    head.direct.bias.data[0] += LENIENCE
    return head.requires_grad_(False)


def held_out(questions: Sequence[Question], folds: int = 3) -> list[tuple[float, float, float]]:
    """Each question's `areas`, from a head that was fitted without its thing."""
    things = sorted({question.thing for question in questions})
    fold = {thing: number % folds for number, thing in enumerate(things)}
    heads = [fit_head([question for question in questions if fold[question.thing] != left]) for left in range(folds)]
    return [question.areas(heads[fold[question.thing]]) for question in questions]


def summary(questions: Sequence[Question], areas: Sequence[tuple[float, float, float]]) -> str:
    right, wrong, size = np.transpose(areas)
    there, hidden = size > 0, np.array([question.hidden for question in questions])
    listed, unlisted = (
        100 * (right / (size + wrong + 1e-9))[there & (hidden == flag)].mean() for flag in (False, True)
    )
    return (
        f"mean IoU of {(there & hidden).sum()} questions: {listed:.1f}, and {unlisted:.1f} with the words out of the "
        f"catalogue; {(~there).sum()} absent things: {wrong[~there].mean():.0f} m² each, "
        f"none for {(wrong[~there] == 0).mean():.0%}"
    )
