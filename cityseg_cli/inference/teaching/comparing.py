"""Comparing supervoxels with an example's exemplars."""

from collections import defaultdict

import torch
from torch import Tensor
from torch.nn import functional

from cityseg_cli.inference.teaching.describing import LOOK_WIDTHS, Trait, base_leaves, kind_leaves
from cityseg_cli.network.likeness import LOOKS, Likeness
from cityseg_cli.network.teaching import Descriptors, Exemplars, Meaning, Teaching
from cityseg_cli.vocabulary.taxonomy import Taxonomy

ROWS = 8192  # compared at a time: few enough to stay in the cache
MOST_COMPARED = 200  # exemplars of one label, with each other
FLOOR = 0.003  # added to probabilities before their logarithm is taken
TONE_SCALES = (0.4, 0.2, 0.15)


def probe_inputs(descriptors: Descriptors) -> Tensor:
    """What the linear discriminants take, with a last column of ones."""
    traits = descriptors.traits
    tones = traits[:, : Trait.TEXTURE] * traits[:, Trait.COLOURED, None] / torch.tensor(TONE_SCALES * 2) / 4
    others = traits[:, [Trait.TEXTURE, Trait.INTENSITY, Trait.HEIGHT]] / 4
    return functional.pad(torch.cat([descriptors.look, descriptors.shape, tones, others], 1), (0, 1), value=1)


class Comparer:
    """Holds what every comparison of these supervoxels needs."""

    def __init__(self, descriptors: Descriptors, trained: Taxonomy) -> None:
        self.descriptors, self.inputs = descriptors, probe_inputs(descriptors)
        self._members = [torch.from_numpy(sets(trained).T).float() for sets in (kind_leaves, base_leaves)]
        self.kinds, self.bases = self._roots(descriptors.leaves)

    def _roots(self, leaves: Tensor) -> list[Tensor]:
        """Square roots of the probabilities of the kinds and base classes, so that a product measures agreement."""
        return [(leaves @ members).sqrt() for members in self._members]

    def pairs(self, exemplars: Exemplars, meaning: Meaning, rows: Tensor | slice) -> Tensor:
        """(rows, exemplars, PAIR_INPUTS), each of them about 1 in size."""
        own, (kinds, bases) = self.descriptors.take(rows), self._roots(exemplars.leaves)
        coloured = own.traits[:, Trait.COLOURED, None] * exemplars.traits[:, Trait.COLOURED]
        looked = (own.look[:, :1] != 0) & (exemplars.look[:, 0] != 0)
        parts = zip(own.look.split(list(LOOK_WIDTHS), 1), exemplars.look.split(list(LOOK_WIDTHS), 1), strict=True)
        looks = [*(_apart(a @ b.T) for a, b in parts), _centred_cosines(own.look, exemplars) * 3]

        gaps = (own.traits[:, None] - exemplars.traits).abs_().unbind(2)
        tones = [
            gap
            for at in (Trait.TONE, Trait.TONE_AROUND)
            for gap in ((gaps[at] * 5).log1p(), (gaps[at + 1].hypot(gaps[at + 2]) * 10).log1p())
        ]
        answers = [_answers(leaves, meaning) for leaves in (own.leaves, exemplars.leaves)]
        columns = [
            *(column * looked for column in looks),
            *(column * coloured for column in (*tones, gaps[Trait.TEXTURE])),
            *(self.inputs[rows] @ probes.T * 3 for probes in exemplars.probes.unbind(1)),
            _apart(own.shape @ exemplars.shape.T),
            gaps[Trait.INTENSITY] * 3,
            (gaps[Trait.HEIGHT] * 3).log1p(),
            gaps[Trait.UPRIGHT] * 2,
            gaps[Trait.ROUGH],
            own.traits[:, Trait.HIDDEN, None] * 2,
            self.kinds[rows] @ kinds.T * 2,
            self.bases[rows] @ bases.T * 2,
            *(column[:, None] for column in answers[0]),
            *answers[1],
            self.kinds[rows].amax(1, keepdim=True).square() * 2,
            looked.float(),
            coloured,
            torch.tensor(float(_is_new(meaning, own))),
        ]
        return torch.stack(torch.broadcast_tensors(*columns), 2)

    def general_weights(self, likeness: Likeness, exemplars: Exemplars, meaning: Meaning) -> Tensor:
        """(supervoxels,) the weight of an example by likeness alone."""
        parts = (slice(start, start + ROWS) for start in range(0, len(self.descriptors), ROWS))
        return torch.cat([likeness.general(self.pairs(exemplars, meaning, rows)).amax((1, 2)) for rows in parts]).exp()


def label_gains(teaching: Teaching, trained: Taxonomy) -> dict[Meaning, float]:
    """For each label, the factor for its examples' general weights."""
    gains, by_meaning = {}, defaultdict[Meaning, list[Exemplars]](list)
    for example in teaching.examples:
        by_meaning[example.statement.meaning].append(example.exemplars)
    for meaning, parts in by_meaning.items():
        exemplars = Exemplars.join(parts).take(slice(-MOST_COMPARED, None))
        among = teaching.likeness.general(Comparer(exemplars, trained).pairs(exemplars, meaning, slice(None)))[..., 0]
        gains[meaning] = float(teaching.likeness.gain(among, _is_new(meaning, exemplars) and not meaning.negated))
    return gains


def _is_new(meaning: Meaning, descriptors: Descriptors) -> bool:
    return min(meaning.leaves) >= descriptors.leaves.shape[1]


def _apart(cosines: Tensor) -> Tensor:
    return (1.03 - cosines).log() + 1


def _centred_cosines(look: Tensor, exemplars: Exemplars) -> Tensor:
    """About the mean look of the exemplars' survey, since all of one survey looks much alike."""
    usual, width = exemplars.usual, sum(LOOKS)
    look, usual, own = look[:, :width], usual[:, :width], functional.normalize((exemplars.look - usual)[:, :width])
    lengths = (len(LOOKS) - 2 * look @ usual.T + usual.square().sum(1)).clamp(min=1e-3).sqrt()
    return (look @ own.T - (usual * own).sum(1)) / lengths


def _answers(leaves: Tensor, meaning: Meaning) -> list[Tensor]:
    """How far the model agrees with the label, and how far it gives the classes that go with the label."""
    named = leaves[:, [leaf for leaf in meaning.leaves if leaf < leaves.shape[1]]].sum(1)
    agreeing = (1 - named).clamp(min=0) if meaning.negated else named
    return [(share + FLOOR).log() / 3 + 1 for share in (agreeing, leaves[:, list(meaning.related)].sum(1))]
