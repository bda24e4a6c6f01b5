"""Scores as JSON, CSV and Markdown. The name of a class or file always stays text."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from cityseg_cli.evaluation.metrics import Evaluation
from cityseg_cli.files import beginning
from cityseg_cli.reports.scores import MEANS, class_rows, counts_line, figure, heading, means
from cityseg_cli.spreadsheets import BYTE_ORDER_MARK, no_formula

_OF_A_CLASS = ("points", "iou", "recall", "precision", "f1")
_STARTS = rb'\{\s*"overall_accuracy"|\xef\xbb\xbfdataset,split,file,class,|## .*\s+.* Under each class is its IoU'


def is_score_file(path: Path) -> bool:
    return bool(re.match(_STARTS, beginning(path)))


def as_json(result: Evaluation) -> str:
    return json.dumps(asdict(result), ensure_ascii=False, indent=1) + "\n"


def as_csv(result: Evaluation) -> str:
    """A row without a file is pooled over the files, and a row without a class has the means."""
    text = io.StringIO()
    writer = csv.DictWriter(text, ["dataset", "split", "file", "class", "unseen", *_OF_A_CLASS, *MEANS])
    writer.writeheader()
    for dataset in result.datasets:
        for file, scores in [("", dataset.pooled), *dataset.files.items()]:
            place = {"dataset": no_formula(dataset.name), "split": dataset.split, "file": no_formula(file)}
            writer.writerow(place | {key: getattr(scores, key) for key in ("points", *MEANS)})
            for row in scores.classes:
                figures = {key: getattr(row, key) for key in _OF_A_CLASS}
                writer.writerow(place | figures | {"class": no_formula(row.name), "unseen": int(row.unseen)})
    return BYTE_ORDER_MARK + text.getvalue()


def as_markdown(result: Evaluation) -> str:
    """For each dataset, a row for each file in the form of a paper's table, then each class in detail."""
    blocks = []
    for dataset in result.datasets:
        pooled, headline = dataset.pooled, means(dataset.pooled)
        overview = []
        for file, scores in [("All", pooled), *dataset.files.items()]:
            values = [*map(means(scores).get, headline), *(row.iou for row in scores.classes)]
            overview.append([file, *map(figure, values)])
        blocks += [
            f"## {_escaped(heading(dataset))}",
            f"{counts_line(pooled)}. Under each class is its IoU.",
            _table([["File", *headline, *(row.name for row in pooled.classes)], *overview]),
            _table(class_rows(pooled)),
        ]
    return "\n\n".join([*blocks, *(f"Note: {_escaped(note)}" for note in result.notes)]) + "\n"


def _escaped(text: str) -> str:
    """GitHub also makes links of addresses, and emoji of words between colons."""
    return re.sub(r"[\\`*_\[\]<>|&#~$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))


def _table(rows: Sequence[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(map(_escaped, row))} |" for row in rows)
    return "\n".join([head, "|---|" + "---:|" * (len(rows[0]) - 1), *body])
