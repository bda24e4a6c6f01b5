"""Label schemes: what each of a dataset's codes may be, as a set of classes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from cityseg_cli.documents import Settings, locate, read_document
from cityseg_cli.errors import CitysegError
from cityseg_cli.files import TAXONOMIES
from cityseg_cli.vocabulary.labels import Label
from cityseg_cli.vocabulary.taxonomy import Taxonomy

Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v), Field(min_length=1)]


class Written(Settings):
    """A class that `segment` writes when it is given no labels."""

    label: str
    covers: str
    code: int
    above: float | None = None


class SchemeFile(Settings):
    version: Literal[1] = 1
    codes: dict[Annotated[int, Field(ge=0, lt=2**31)], Names]  # several names mean "one of these"
    drop: tuple[int, ...] = ()  # codes of points that are no surface: noise, or never measured
    written: tuple[Written, ...] = ()


@dataclass(frozen=True)
class Scheme:
    path: Path
    content: SchemeFile

    @staticmethod
    def read(name: str | Path) -> Scheme:
        path = locate(name, TAXONOMIES / "datasets", "label scheme")
        return Scheme(path, read_document(path, SchemeFile))

    def labels(self, taxonomy: Taxonomy) -> dict[int, Label]:
        """What each code covers."""
        labels = {}
        for code, names in self.content.codes.items():
            try:
                leaves = np.any([taxonomy.leaves(name, exact=True) for name in names], axis=0)
            except CitysegError as error:
                raise CitysegError(f"{self.path}: code {code}: {error}") from error
            labels[code] = Label(" or ".join(names), leaves)
        return labels


def asprs_labels(taxonomy: Taxonomy) -> list[Label]:
    """The standard classification, as far as the taxonomy has its classes."""
    written = [entry for entry in Scheme.read("asprs").content.written if taxonomy.knows(entry.covers)]
    if not taxonomy.knows("ground"):
        raise CitysegError(
            "This model has no class 'ground', so it cannot give ASPRS classes. Name some with --labels."
        )
    return [Label(entry.label, taxonomy.leaves(entry.covers), entry.code, entry.above) for entry in written]
