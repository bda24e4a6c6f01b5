"""A picture of a cloud from above, beside its labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from cityseg_cli.files import atomic
from cityseg_cli.geometry.overhead import top_points

PANEL = 640  # pixels along the cloud's longer side
NONE, PAPER = (222, 222, 216), (255, 255, 255)
PALETTE = [(200, 78, 60), (30, 60, 200), (96, 96, 104), (255, 205, 30), (24, 110, 56), (160, 208, 112), (60, 200, 230)]


def write_picture(
    path: Path, xyz: NDArray[Any], colour: NDArray[np.uint8], labels: NDArray[Any], legend: Sequence[str]
) -> None:
    top = top_points(xyz, float(np.ptp(xyz[:, :2], axis=0).max()) / PANEL)
    colours = [NONE, *(PALETTE[index % len(PALETTE)] for index in range(len(legend)))]
    height, width = top.shape
    picture = Image.new("RGB", (2 * width + 8, height + 40), PAPER)
    for left, values in ((0, colour), (width + 8, np.array(colours, np.uint8)[labels])):
        picture.paste(Image.fromarray(np.where(top[..., None] >= 0, values[top], np.array(PAPER, np.uint8))), (left, 0))
    draw, font, left = ImageDraw.Draw(picture), ImageFont.load_default(16), 8
    for words, fill in [*zip(legend, colours[1:], strict=True), ("none of them", NONE)]:
        draw.rectangle((left, height + 12, left + 16, height + 28), fill)
        draw.text((left + 22, height + 20), words, "black", font, anchor="lm")
        left += 44 + round(font.getlength(words))
    with atomic(path) as draft:
        picture.save(draft, "PNG")
