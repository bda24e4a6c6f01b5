"""The map and the 3D sample, packed as the page's scripts read them."""

import base64
import io
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cityseg_cli.geometry.strays import height_range
from cityseg_cli.reports.survey import Records
from cityseg_cli.reports.top_map import TopMap, brightness

OUTSIDE = 255  # in place of the confidence, in a pixel that shows no point
Judge = Callable[[Records], dict[str, NDArray[Any]]]  # the arrays that compare each record with the truth


def map_layers(top_map: TopMap, unit: float, judge: Judge | None) -> dict[str, Any]:
    """`unit` is the metres in one unit of the coordinates that the page shows."""
    arrays = {name: top_map.image(values) for name, values in _answers(top_map.records, judge).items()}
    arrays["percent"][~top_map.covered] = OUTSIDE
    pictures = {"colour": top_map.colours(), "relief": top_map.relief()}
    images = {name: webp_url(pixels, top_map.covered) for name, pixels in pictures.items() if pixels is not None}
    height, width = top_map.seen.shape
    place = {"width": width, "height": height, "pixel": top_map.pixel, "west": top_map.west, "north": top_map.north}
    return {**place, "unit": unit, "bases": list(images), "images": images, "arrays": packed(arrays)}


def sample_layers(records: Records, top_map: TopMap, judge: Judge | None) -> dict[str, Any]:
    """Points off the map, or far above or below the rest, would leave the others too few of the 65,536 steps."""
    offsets = (records["xyz"][:, :2] - [top_map.west, top_map.north]) * [1, -1] / top_map.pixel
    records = records[((offsets > -1) & (offsets < np.add(top_map.seen.shape[::-1], 1))).all(axis=1)]
    bottom, top = height_range(heights := np.floor(records["xyz"][:, 2] * 1000))
    records = records[(heights >= bottom) & (heights < top)]
    xyz = records["xyz"] - records["xyz"].min(axis=0)
    size = np.maximum(xyz.max(axis=0), 1)
    relief = np.repeat(brightness(records).astype(np.uint8)[:, None], 3, axis=1)
    arrays = {"position": np.rint(xyz / size * 65535).astype("<u2"), "relief": relief, **_answers(records, judge)}
    arrays["colour"] = np.where(records["colour"].any(axis=1, keepdims=True), records["colour"], relief)
    return {
        "count": len(records),
        "size": size.tolist(),
        "middle": [*(size[:2] / 2).tolist(), float(np.median(xyz[:, 2]))],
        "spacing": top_map.pixel * float(np.sqrt(top_map.covered.sum() / len(records))),
        "arrays": packed(arrays),
    }


def _answers(records: Records, judge: Judge | None) -> dict[str, NDArray[Any]]:
    answers = {"label": records["label"].astype("<u2"), "percent": records["percent"]}
    return answers | judge(records) if judge else answers


def packed(arrays: dict[str, NDArray[Any]]) -> dict[str, str]:
    """Not as images, since browsers may blur what a script reads back from a canvas."""
    return {name: base64.b64encode(zlib.compress(array.tobytes(), 4)).decode() for name, array in arrays.items()}


def webp_url(pixels: NDArray[np.uint8], covered: NDArray[np.bool_]) -> str:
    image, file = Image.fromarray(pixels).convert("RGB"), io.BytesIO()
    image.putalpha(Image.fromarray(covered))
    image.save(file, "WEBP", quality=80, method=1)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
