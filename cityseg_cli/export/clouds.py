"""Clouds kept, dropped or split by label, with their objects' ids, or as COPC."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.clouds.formats.columns import unique_name
from cityseg_cli.clouds.formats.las.cloud import LasCloud
from cityseg_cli.clouds.formats.ply.cloud import PlyCloud
from cityseg_cli.clouds.labels import OBJECT_ID
from cityseg_cli.clouds.options import SUFFIXES
from cityseg_cli.clouds.paths import plan_outputs
from cityseg_cli.clouds.subsets import write_subsets
from cityseg_cli.errors import CitysegError
from cityseg_cli.export.answers import answers
from cityseg_cli.export.copc import write_copc
from cityseg_cli.export.legend import Legend
from cityseg_cli.export.request import Advance, Exported, ExportOptions
from cityseg_cli.export.style import write_style
from cityseg_cli.files import ScratchFolder, atomic


def export_clouds(
    clouds: Sequence[Cloud], output: Path, legend: Legend, options: ExportOptions, advance: Advance
) -> Exported:
    labels = legend.select(options.keep, options.drop)
    is_folder = output.suffix.lower() not in SUFFIXES
    if options.split and not is_folder:
        raise CitysegError(f"{output}: --split writes a folder for each label. Give -o a folder, such as parts/.")
    targets: dict[Path, Collection[int]] = {output: labels}
    if options.split:
        targets = {output / name: {label} for label, name in enumerate(_folder_names(legend)) if label in labels}
    for cloud in clouds:
        _check_source(cloud, options)
    sources = [cloud.path for cloud in clouds]
    plans = [plan_outputs(sources, target, is_folder, options.overwrite, copc=options.copc) for target in targets]
    files, notes, passes = {}, [], 2 if options.ids else 1
    every_id = _ids(clouds, legend, options, lambda share: advance(share / passes))
    for cloud, ids, *paths in zip(clouds, every_id, *plans, strict=True):
        write = _write_copcs if options.copc else write_subsets
        counts = write(cloud, dict(zip(paths, targets.values(), strict=True)), _labels(cloud, legend), ids)
        for path, count in counts.items():
            if count:
                if legend.label_of_code is None:  # QGIS shows classes unasked
                    write_style(path, legend.words)
                files[path] = f"{count:,} of {cloud.count:,} points"
            elif path.exists():
                notes.append(f"{path} is from an earlier run: {cloud.path} has no points for it.")
        if not any(counts.values()):
            notes.append(f"{cloud.path} has no points of these labels.")
        elif isinstance(cloud, PlyCloud) and (others := [each.name for each in cloud.other_elements if each.count]):
            notes.append(f"Only the points of {cloud.path} were kept, without its {' and '.join(others)} elements.")
        advance(1 / len(clouds) / passes)
    if not files:
        chosen = ", ".join(legend.names[label] for label in sorted(labels))
        raise CitysegError(f"{sources[0]}: no point is labelled {chosen}, so nothing was written. Keep other labels.")
    return Exported(files, notes=tuple(notes))


def _check_source(cloud: Cloud, options: ExportOptions) -> None:
    if options.copc and not isinstance(cloud, LasCloud):
        raise CitysegError(f"{cloud.path}: only LAS and LAZ files become COPC. Convert it to one of those first.")
    if options.copc and "wavepacket_index" in cloud.fields:
        raise CitysegError(f"{cloud.path}: COPC has no room for its waveform fields. Export it as plain LAZ.")
    if options.ids and not isinstance(cloud, LasCloud | PlyCloud):
        raise CitysegError(f"{cloud.path}: only LAS, LAZ and PLY files get ids. `cityseg segment` converts it.")
    if options.ids and any(name.endswith(OBJECT_ID) for name in cloud.fields):
        raise CitysegError(f"{cloud.path}: its points have ids already. Leave --ids out, or use the file without them.")


def _ids(
    clouds: Sequence[Cloud], legend: Legend, options: ExportOptions, advance: Advance
) -> Iterable[NDArray[np.uint32] | None]:
    if not options.ids:
        return [None] * len(clouds)
    from cityseg_cli.export.ids import point_ids  # needs the export extra

    return point_ids(clouds, legend, options, advance)


def _write_copcs(
    cloud: Cloud, subsets: Mapping[Path, Collection[int]], values: np.ndarray | None, ids: np.ndarray | None
) -> dict[Path, int]:
    with ScratchFolder() as folder:
        plain = {path: folder / f"{number}.las" for number, path in enumerate(subsets)}
        counts = write_subsets(cloud, {plain[path]: subsets[path] for path in subsets}, values, ids, las14=True)
        for path in (path for path in subsets if counts[plain[path]]):
            with atomic(path) as draft:
                write_copc(draft, plain[path])
    return {path: counts[plain[path]] for path in subsets}


def _labels(cloud: Cloud, legend: Legend) -> NDArray[np.uint16] | None:
    """Each point's, unless they are just those in the file."""
    if cloud.count is None or not (legend.label_of_code or legend.noise() or cloud.is_marked()):
        return None
    from cityseg_cli.store.prepared import zeros_on_disk  # slow to import

    labels, stop = zeros_on_disk(cloud.count, np.uint16), 0
    for part in answers(cloud, legend):
        start, stop = stop, stop + len(part.labels)
        labels[start:stop] = part.labels
    return labels


def _folder_names(legend: Legend) -> list[str]:
    names = ["none"]
    for words in legend.words:
        names.append(unique_name("-".join(re.findall(r"[^\W_]+", words.casefold()))[:60], names))
    return names
