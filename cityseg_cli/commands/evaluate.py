"""cityseg eval"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from cityseg_cli.commands.cloud_options import LabelField
from cityseg_cli.commands.console import out, progress, say
from cityseg_cli.commands.model_options import Device, Model, Votes
from cityseg_cli.errors import CitysegError
from cityseg_cli.files import atomic


def evaluate(
    inputs: Annotated[
        list[str], typer.Argument(help="Prepared stores; with --truth, files that segment wrote.", show_default=False)
    ],
    truth: Annotated[list[str] | None, typer.Option(help="The file, folder or glob with the true codes.")] = None,
    dataset: Annotated[str | None, typer.Option(help="The label scheme of --truth.", show_default="asprs")] = None,
    labels: Annotated[
        str | None, typer.Option(metavar="WORDS", help="Classes to score a store in.", show_default="its own")
    ] = None,
    json_file: Annotated[Path | None, typer.Option("--json", help="Also write the scores to this file.")] = None,
    model: Model = "default",
    device: Device = "auto",
    votes: Votes = 1,
    label_field: LabelField = None,
) -> None:
    """Score a model on prepared clouds, or labelled files against their truth.

    Example: cityseg eval prepared/ --model run/ --json scores.json
    """
    if truth and labels is not None:
        raise CitysegError("With --truth, the classes are the labels in the files. Leave --labels out.")
    if not truth and (dataset or label_field or any(Path(name).is_file() for name in inputs)):
        raise CitysegError("Files are scored against their truth: add --truth. A prepared store knows its own codes.")
    if json_file and json_file.exists() and (json_file.is_dir() or json_file.suffix.lower() != ".json"):
        raise CitysegError(f"{json_file}: exists and is not a .json file. Give --json another name.")

    from cityseg_cli.clouds.paths import find_inputs
    from cityseg_cli.clouds.source import ReadOptions
    from cityseg_cli.evaluation.run import evaluate_files, evaluate_model
    from cityseg_cli.network.checkpoint import Checkpoint
    from cityseg_cli.reports.scores import confusion_table, score_table
    from cityseg_cli.vocabulary.schemes import Scheme

    with progress("Scoring") as advance:
        if truth:
            scheme, taxonomy = Scheme.read(dataset or "asprs"), Checkpoint.load(model).taxonomy
            reading = ReadOptions(label_field=label_field)
            scores = evaluate_files(find_inputs(inputs), find_inputs(truth), scheme, taxonomy, reading, advance)
        else:
            scores = evaluate_model([Path(name) for name in inputs], model, labels, device, votes, advance)
    out.print(score_table(scores), confusion_table(scores))
    say(f"OA {scores.overall_accuracy:.1f}  mAcc {scores.mean_accuracy:.1f}  mIoU {scores.mean_iou:.1f}")
    say(f"{scores.points:,} scored, {scores.ambiguous_points:,} ambiguous, {scores.unlabelled_points:,} unlabelled")
    if json_file:
        with atomic(json_file) as draft:
            draft.write_text(json.dumps(asdict(scores), ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
