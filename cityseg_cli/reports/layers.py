"""The map and the 3D sample, packed as the page's scripts read them."""

import base64
import io
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cityseg_cli.reports.plan import Plan, brightness
from cityseg_cli.reports.survey import Dots

OUTSIDE = 255  # in place of the confidence, in a pixel that shows no point
Judge = Callable[[Dots], NDArray[np.uint8]]  # 0 for a point that is not scored, 1 for right, 2 for wrong


def map_layers(plan: Plan, unit: float, judge: Judge | None) -> dict[str, Any]:
    """`unit` is the metres in one unit of the coordinates that the page shows."""
    arrays = {name: plan.image(values) for name, values in _answers(plan.dots, judge).items()}
    arrays["percent"][~plan.covered] = OUTSIDE
    pictures = {"colour": plan.colours(), "relief": plan.relief()}
    images = {name: _image(pixels, plan.covered) for name, pixels in pictures.items() if pixels is not None}
    height, width = plan.seen.shape
    place = {"width": width, "height": height, "pixel": plan.pixel, "west": plan.west, "north": plan.north}
    return {**place, "unit": unit, "bases": list(images), "images": images, "arrays": _packed(arrays)}


def sample_layers(dots: Dots, plan: Plan, judge: Judge | None) -> dict[str, Any]:
    """Points off the map, or far above or below the rest, would leave the others too few of the 65,536 steps."""
    offsets = (dots["xyz"][:, :2] - [plan.west, plan.north]) * [1, -1] / plan.pixel
    dots = dots[((offsets > -1) & (offsets < np.add(plan.seen.shape[::-1], 1))).all(axis=1)]
    bottom, top = np.quantile(dots["xyz"][:, 2], [0.001, 0.999], method="nearest")
    dots = dots[np.abs(dots["xyz"][:, 2] - (bottom + top) / 2) < top - bottom + 200]
    xyz = dots["xyz"] - dots["xyz"].min(axis=0)
    size = np.maximum(xyz.max(axis=0), 1)
    relief = np.repeat(brightness(dots).astype(np.uint8)[:, None], 3, axis=1)
    arrays = {"position": np.rint(xyz / size * 65535).astype("<u2"), "relief": relief, **_answers(dots, judge)}
    arrays["colour"] = np.where(dots["colour"].any(axis=1, keepdims=True), dots["colour"], relief)
    return {
        "count": len(dots),
        "size": size.tolist(),
        "middle": [*(size[:2] / 2).tolist(), float(np.median(xyz[:, 2]))],
        "spacing": plan.pixel * float(np.sqrt(plan.covered.sum() / len(dots))),
        "arrays": _packed(arrays),
    }


def _answers(dots: Dots, judge: Judge | None) -> dict[str, NDArray[Any]]:
    answers = {"label": dots["label"].astype("<u2"), "percent": dots["percent"]}
    return {**answers, "verdict": judge(dots)} if judge else answers


def _packed(arrays: dict[str, NDArray[Any]]) -> dict[str, str]:
    """Not as images, since browsers may blur what a script reads back from a canvas."""
    return {name: base64.b64encode(zlib.compress(array.tobytes(), 4)).decode() for name, array in arrays.items()}


def _image(pixels: NDArray[np.uint8], covered: NDArray[np.bool_]) -> str:
    image, file = Image.fromarray(pixels).convert("RGB"), io.BytesIO()
    image.putalpha(Image.fromarray(covered))
    image.save(file, "WEBP", quality=80, method=1)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
