"""What the network must tell apart for a list of labels with phrases, and which labels each of its answers may get.

Labels compete as if they had no conditions. A point then goes to the first that covers it, if it meets the conditions.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.inference.scores import Groups
from cityseg_cli.vocabulary.conditions import Measure, Placing, Range, Relation, Term
from cityseg_cli.vocabulary.labels import Label, breadth
from cityseg_cli.vocabulary.mapping import TaxonomyMapping
from cityseg_cli.vocabulary.nouns import Noun

REACH, MOST_REACH = 50, 300  # metres around a point within which things are measured, at the least and at the most
_SUPPORTS = ("ground", "water", "roof", "rooftop parking", "bridge", "pier")
OTHERWISE = -1  # at the end of a chain, for the label that a point would have had without the new things

Chain = tuple[tuple[Term | None, int], ...]  # terms to try in turn, each with its label. The last has no term.


class Candidates:
    def __init__(self, asked: Sequence[Label], mapping: TaxonomyMapping) -> None:
        self.asked, self.mapping, self.taxonomy = asked, mapping, mapping.edited
        self.terms = list(dict.fromkeys(each for label in asked for term in label.terms for each in term.with_others()))
        self.labels = [replace(label, leaves=label.leaves & False) if label.terms else label for label in asked]
        """For the network: those asked for, with no leaves for a phrase, then one for each further noun."""
        self._numbers = {term.noun: self._number(term.noun) for term in self.terms}
        self.supports = {
            term.noun: Noun.of("", self.taxonomy.known_leaves(*_SUPPORTS) & ~term.noun.mask(self.taxonomy))
            for term in self.terms
            if any(
                isinstance(each, Relation) and each.placing in (Placing.ON, Placing.OVER) for each in term.conditions()
            )
        }
        """What else a noun may lie on."""
        self.nouns = list(dict.fromkeys([*self._numbers, *self.supports.values()]))
        self.leaf_sets = [mapping.trained_leaves(noun.mask(self.taxonomy)) for noun in self.nouns]
        self.reach = min(max(map(_reach, self.terms), default=0), MOST_REACH)

    def _number(self, noun: Noun) -> int:
        label = self.mapping.mark_new(Label(noun.words, noun.mask(self.taxonomy), new=noun.new))
        for number, other in enumerate(self.labels, start=1):
            if other.new == label.new and np.array_equal(other.leaves, label.leaves):
                return number
        self.labels.append(label)
        return len(self.labels)

    def _leaves(self, groups: Groups) -> list[int | None]:
        """A leaf that stands for each group. A new thing has its parent's."""
        leaves: list[int | None] = [None] * len(groups.labels)
        for group, place in zip(groups.of_leaf.tolist(), self.mapping.places.tolist(), strict=True):
            leaves[group] = place if place >= 0 else None
        for number, label in enumerate(self.labels, start=1):
            if label.new:
                own = np.flatnonzero(label.leaves).tolist()
                leaves[groups.last_of(number)] = next(iter(own or label.new.parents), None)
        return leaves

    def members(self, noun: Noun, groups: Groups) -> NDArray[np.intp]:
        """The groups that make up a noun."""
        if noun.new:
            return np.flatnonzero(groups.labels == self._numbers[noun])
        return np.flatnonzero([leaf in noun.leaves for leaf in self._leaves(groups)])

    def new_groups(self, groups: Groups) -> list[int]:
        """Those of the new things that are no class of the taxonomy, and were not asked for without conditions."""
        further = enumerate(self.labels[len(self.asked) :], start=len(self.asked) + 1)
        return [groups.last_of(number) for number, label in further if label.new and not label.leaves.any()]

    def chains(self, groups: Groups) -> list[Chain]:
        """For each group: the most specific noun first, then the narrowest conditions, then the label asked first."""
        offers = [
            (term, number, -sum(map(term.implies, self.terms)) if term.clauses else 0)
            for number, label in enumerate(self.asked, start=1)
            for term in label.terms or [Term(replace(Noun.of("", label.leaves), new=label.new))]
        ]
        chains, new = [], self.new_groups(groups)
        for group, (leaf, owner) in enumerate(zip(self._leaves(groups), groups.labels.tolist(), strict=True)):
            ranked = []
            for index, (term, number, narrowness) in enumerate(offers):
                if term.noun.new and self._numbers.get(term.noun, number) == owner:
                    ranked.append(((0, 0), narrowness, index))
                elif leaf is not None and group not in new and leaf in term.noun.leaves:
                    ranked.append((breadth(term.noun.mask(self.taxonomy), leaf, self.taxonomy), narrowness, index))
            order = [offers[index][:2] for *_, index in sorted(ranked)]
            last = next((at for at, (term, _) in enumerate(order) if not term.clauses), len(order))
            rest = OTHERWISE if group in new else order[last][1] if last < len(order) else 0
            chains.append((*order[:last], (None, rest)))
        return chains


def _reach(term: Term) -> float:
    """Metres from a point within which lies all that decides it."""
    reach, beyond = float(REACH), 0.0
    for condition in term.conditions():
        if isinstance(condition, Relation):
            further = (_reach(other) for other in condition.others if other.clauses)
            beyond = max(beyond, (condition.distance.limit if condition.distance else 0) + max(further, default=0))
        elif isinstance(condition, Range) and condition.measure in (Measure.AREA, Measure.LENGTH):
            limit = condition.limit
            reach = max(reach, 2 * math.sqrt(limit) if condition.measure is Measure.AREA else limit)
    return reach + beyond
