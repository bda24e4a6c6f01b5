"""Label city-scale point clouds in your own words. docs/python.md describes these names."""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cityseg_cli.api import Run as Run
    from cityseg_cli.api import open_review as open_review
    from cityseg_cli.api import segment as segment
    from cityseg_cli.clouds.options import ReadOptions as ReadOptions
    from cityseg_cli.clouds.points import Points as Points
    from cityseg_cli.datasets.examples import Example as Example
    from cityseg_cli.datasets.preprocess import Prepared as Prepared
    from cityseg_cli.datasets.preprocess import preprocess as preprocess
    from cityseg_cli.errors import CitysegError as CitysegError
    from cityseg_cli.evaluation.metrics import Evaluation as Evaluation
    from cityseg_cli.evaluation.options import EvalOptions as EvalOptions
    from cityseg_cli.evaluation.run import evaluate as evaluate
    from cityseg_cli.export.request import ExportOptions as ExportOptions
    from cityseg_cli.export.run import export as export
    from cityseg_cli.inference.encoded import EncodedCloud as EncodedCloud
    from cityseg_cli.inference.encoded import label_points as label_points
    from cityseg_cli.inference.options import SegmentOptions as SegmentOptions
    from cityseg_cli.inference.points import Status as Status
    from cityseg_cli.inference.recognition.candidates import Candidate as Candidate
    from cityseg_cli.inference.segmenter import Segmentation as Segmentation
    from cityseg_cli.reports.page import write_report as write_report
    from cityseg_cli.reports.picture import write_preview as write_preview
    from cityseg_cli.review.server import ReviewServer as ReviewServer
    from cityseg_cli.runs.files import Outcome as Outcome
    from cityseg_cli.training.changes import ClassChange as ClassChange
    from cityseg_cli.training.loop import Step as Step
    from cityseg_cli.training.options import TrainOptions as TrainOptions
    from cityseg_cli.training.run import train as train
    from cityseg_cli.training.teaching.run import TeachingSummary as TeachingSummary
    from cityseg_cli.training.teaching.run import teach as teach
    from cityseg_cli.training.teaching.session import Session as Session

# Each name above is imported at its first use, so that the command line starts without torch.
_MODULES = {name: module for module, name in re.findall(r"from (\S+) import \w+ as (\w+)", Path(__file__).read_text())}
__all__ = list(_MODULES)

# `export` is the function. Python binds the package of that name here once, at its first import.
import_module(f"{__name__}.export")
del globals()["export"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)
