"""A survey's labels as one HTML file that needs nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from cityseg_cli.clouds.labels import NONE_OF_THEM
from cityseg_cli.clouds.options import ReadOptions
from cityseg_cli.errors import explained
from cityseg_cli.evaluation.options import EvalOptions
from cityseg_cli.export.palette import label_colours
from cityseg_cli.extras import EXTRAS, missing_modules
from cityseg_cli.files import atomic, beginning, check_destination
from cityseg_cli.reports.layers import map_layers, sample_layers
from cityseg_cli.reports.survey import Sampler, Survey
from cityseg_cli.reports.top_map import TopMap, TopMapBuilder
from cityseg_cli.store.areas import LabelAreas

MAP_PIXELS = 6_500_000  # enough for a square kilometre at 0.4 m
SAMPLE_POINTS = 400_000


@dataclass(frozen=True)
class Totals:
    points: int
    area: float  # square metres
    confidence: float | None  # the mean over the points

    @staticmethod
    def of(sums: NDArray[np.float64]) -> "Totals":
        points, confidence, area = sums.tolist()
        return Totals(int(points), area, confidence / points if points else None)


def write_report(
    clouds: Path | Sequence[Path],
    destination: Path,
    reading: ReadOptions | None = None,
    overwrite: bool = False,
    advance: Callable[[float], None] = lambda _: None,
    title: str | None = None,
    truth: Sequence[str | Path] = (),
    dataset: str = "asprs",
    model: str | Path = "default",
    objects: bool = True,
) -> list[Totals]:
    """Returns the totals of label 0, 1, 2, ... `advance` is told each further share of the reading that is done.

    `truth` lists files, folders or globs with true codes in the scheme `dataset`. They add scores and a map of the
    errors. `model` then only supplies the taxonomy. `objects` lists those that `export` would write.
    """
    check_destination(destination, (".html", ".htm"), overwrite, _is_report)
    reading = reading or ReadOptions()
    survey, comparison = Survey.open(clouds, replace(reading, label_field=None)), None

    def advance_pass(share: float) -> None:
        advance(share / (1 + bool(truth) + objects))

    if truth:
        from cityseg_cli.reports.truth import Comparison  # it loads torch

        comparison = Comparison(survey, truth, EvalOptions(model, dataset=dataset, reading=reading), advance_pass)
    builder, sampler, frame = TopMapBuilder(MAP_PIXELS), Sampler(SAMPLE_POINTS), survey.clouds[0].frame
    size = len(survey.legend) + 1
    sums, answered = np.zeros((len(survey.clouds), size, 3)), 0  # by file and label: points, confidence, area
    for cloud, file_sums in zip(survey.clouds, sums, strict=True):
        with explained(cloud.path), LabelAreas(len(survey.legend)) as areas:
            chunks = survey.chunks(cloud, advance_pass)
            for chunk in comparison.coded(cloud.path, chunks) if comparison else chunks:
                builder.add(chunk)
                sampler.add(chunk)
                areas.add(chunk.points.xyz.take(chunk.answered, axis=0), chunk.labels[chunk.answered])
                file_sums[:, 0] += np.bincount(chunk.labels, minlength=size)
                file_sums[:, 1] += np.bincount(chunk.labels, chunk.confidence, size)
                answered += len(chunk.answered)
            file_sums[:, 2] = areas.square_metres()
    top_map, by_label, whole = builder.build(survey), list(map(Totals.of, sums.sum(0))), Totals.of(sums.sum((0, 1)))
    names = [cloud.path.name for cloud in survey.clouds]
    judge = comparison.judge if comparison else None
    listed, unlisted = _objects(survey, top_map, advance_pass) if objects else (None, None)
    page = _render(
        unlisted=unlisted,
        title=title or (names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"),
        frame=frame,
        whole=whole,
        rows=[(number, by_label[number]) for number in (*range(1, size), 0)],
        files=zip(names, map(Totals.of, sums.sum(1)), strict=True),
        skipped=whole.points - answered,
        left_out=top_map.left_out,
        scores=comparison and comparison.scores,
        classes=comparison and comparison.names,
        data={
            "names": [NONE_OF_THEM, *survey.legend],
            "references": comparison.reference_names if comparison else [],
            "colours": label_colours(survey.legend),
            "map": map_layers(top_map, 1 if frame.steps else frame.horizontal.size, judge),
            "objects": listed,
            "sample": sample_layers(sampler.records, top_map, judge),
        },
    )
    with explained(destination), atomic(destination) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")  # a file's name need not be valid Unicode
    return by_label


def _objects(
    survey: Survey, top_map: TopMap, advance: Callable[[float], None]
) -> tuple[dict[str, Any] | None, str | None]:
    """Their layer, or why the page has none."""
    if missing_modules("export"):
        return None, f"cityseg was installed without its export extra ({EXTRAS['export'][2]})"
    if len({(cloud.frame.horizontal, cloud.frame.vertical) for cloud in survey.clouds}) > 1:
        return None, "the files have different units"
    from cityseg_cli.reports.objects import object_layer

    return object_layer(survey.clouds, top_map, advance), None


def _is_report(path: Path) -> bool:
    return b'<meta name="generator" content="cityseg ' in beginning(path)


def _render(**content: Any) -> str:
    templates = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True, undefined=StrictUndefined)
    templates.filters["grouped"] = "{:,}".format
    templates.filters["area"] = lambda value: f"{value:,.{0 if value >= 100 else 1}f}"
    return templates.get_template("report.html").render(content, date=date.today(), version=version("cityseg-cli"))
