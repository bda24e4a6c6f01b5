"""The files that a review writes, and the command that labels other tiles in the same way."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from cityseg_cli.clouds.paths import OUTPUT_MARK, plan_outputs
from cityseg_cli.errors import CitysegError
from cityseg_cli.files import check_destination
from cityseg_cli.inference.options import SegmentOptions
from cityseg_cli.network.checkpoint import Checkpoint, is_taught
from cityseg_cli.training.teaching.usage import segment_command
from cityseg_cli.vocabulary.labels import split_labels

Advance = Callable[[float], None]
Segment = Callable[[Path, SegmentOptions, Advance], None]  # labels the cloud into a file, which it may replace


class Outputs:
    def __init__(self, source: Path, folder: Path | None, options: SegmentOptions, overwrite: bool) -> None:
        self._source, self._options, self._overwrite = source, options, overwrite
        [self.cloud] = plan_outputs([source], folder, folder is not None, overwrite=True)
        self.model = self.cloud.with_name(f"{source.stem}.taught.safetensors")
        # With the mark, `segment` does not take it for a cloud.
        self.examples = self.cloud.with_name(f"{source.stem}{OUTPUT_MARK}.examples.csv")
        self._check()

    def at_risk(self) -> list[Path]:
        """Earlier results, which are replaced only with the user's consent."""
        self._check()
        return [] if self._overwrite else [path for path in (self.model, self.cloud) if path.exists()]

    def write(self, model: Checkpoint, legend: Sequence[str], segment: Segment, advance: Advance) -> str:
        """Returns the command for the other tiles."""
        self._check()
        self._overwrite = True
        asked = split_labels(self._options.labels) if self._options.labels else []
        labels = *(words if code is None else f"{words}={code}" for words, code in asked), *legend[len(asked) :]
        model.save(self.model)
        segment(self.cloud, options := replace(self._options, model=self.model.absolute(), labels=labels), advance)
        tiles, results = self._source.absolute().parent, self.cloud.absolute().with_name("labelled")
        return segment_command([str(tiles), "-o", str(results)], options)

    def _check(self) -> None:
        check_destination(self.model, (".safetensors",), True, is_taught)
        folder = next(parent for parent in self.model.absolute().parents if parent.exists())
        if not os.access(folder, os.W_OK):
            raise CitysegError(f"{folder}: cannot write here. Name another folder with -o.")
