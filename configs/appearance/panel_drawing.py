"""Drawing solar arrays, and things that are mistaken for them, onto pictures of real roofs."""

import numpy as np
from degrading import Pixels
from numpy.typing import NDArray
from scipy import ndimage

from cityseg_cli.geometry.grids import LOCAL_GRID

Floats = NDArray[np.float32]
Colours = tuple[tuple[int, int, int], ...]

CELLS: Colours = (
    *((22, 24, 30), (40, 44, 50), (58, 62, 70), (30, 38, 66), (48, 58, 98)),
    *((70, 78, 108), (78, 76, 104), (92, 106, 138)),
)
GLASS: Colours = (
    *((110, 150, 155), (150, 178, 188), (70, 105, 105), (125, 135, 135), (185, 200, 210)),
    *((60, 80, 75), (90, 130, 165), (105, 100, 90), (70, 78, 80)),
)
SHEETS: Colours = (
    *((25, 25, 27), (55, 55, 58), (85, 88, 92), (35, 80, 165), (70, 130, 205)),
    *((45, 60, 90), (30, 75, 60), (110, 125, 150), (150, 155, 160)),
)


def main_direction(rgb: Pixels) -> float:
    """Of the straight edges, in radians. Multiplying angles by four makes edges a quarter turn apart agree."""
    down, right = np.gradient(rgb.sum(2, dtype=np.float32))
    edges = down + 1j * right
    return float(np.angle((edges**4 / (abs(edges) ** 2 + 1)).sum()) / 4)


class Canvas:
    """Paints in the axes of one thing: `u` and `v` are each cell's metres from its middle."""

    def __init__(self, rgb: Floats, middle: NDArray[np.floating], angle: float, random: np.random.Generator) -> None:
        self.rgb, self.random = rgb, random
        x, y = (np.indices(rgb.shape[:2], np.float32) - middle.astype(np.float32)[:, None, None]) * LOCAL_GRID
        cos, sin = np.float32(np.cos(angle)), np.float32(np.sin(angle))
        self.u, self.v, self.blur = x * cos + y * sin, y * cos - x * sin, random.uniform(0.1, 0.3)

    def spread(self, low: float, high: float) -> float:
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def colour(self, colours: Colours) -> Floats:
        base = np.array(colours[self.random.integers(len(colours))]) * self.spread(0.8, 1.25)
        return (base * self.random.normal(1, 0.04, 3)).astype(np.float32)

    def within(self, metres: Floats) -> Floats:
        """The cover of a shape, from each cell's distance inside its edge."""
        return np.clip(0.5 + metres / self.blur, 0, 1)

    def box(self, length: float, width: float) -> Floats:
        return self.within(np.minimum(length / 2 - abs(self.u), width / 2 - abs(self.v)))

    def lines(self, along: Floats, pitch: float, width: float) -> Floats:
        return np.minimum(self.within(width / 2 - abs((along + pitch / 2) % pitch - pitch / 2)), width / self.blur)

    def mottle(self, cells: float, strength: float) -> Floats:
        noise = ndimage.gaussian_filter(self.random.standard_normal(self.u.shape, np.float32), cells)
        return (1 + noise * (strength / noise.std()))[..., None]

    def paint(self, cover: Floats, colour: Floats) -> None:
        self.rgb += cover[..., None] * (colour - self.rgb)

    def shadow(self, cover: Floats, cells: float) -> None:
        shifted = np.roll(cover, np.rint(self.random.normal(0, cells, 2)).astype(int), (0, 1))
        self.paint(shifted, self.rgb * (np.array([0.85, 0.95, 1.2], np.float32) * self.random.uniform(0.2, 0.6)))


def array(canvas: Canvas) -> Floats:
    """Rows of modules, flush or on racks. Returns their cover."""
    random = canvas.random
    wide, long = random.permutation([random.uniform(0.85, 1.2), random.uniform(1.5, 2.2)]).tolist()
    racks, row = random.random() < 0.5, long * int(random.choice([1, 1, 1, 2, 2, 3]))
    gap = random.uniform(0.4, 1.6) if racks else random.choice([0, 0, 0.25])
    length, width = wide * round(canvas.spread(2, 12)), (row + gap) * round(canvas.spread(0.6, 4)) - gap
    u, v = canvas.u + length / 2, (canvas.v + (width + gap) / 2) % (row + gap) - gap / 2
    cover = canvas.box(length, width) * (canvas.within(np.minimum(v, row - v)) if gap else 1)
    modules = (u // wide + 11 * ((canvas.v + width / 2) // long if not gap else v // long)).astype(int) % 97
    if random.random() < 0.3:
        cover *= (random.random(97) > 0.15)[modules]
    if racks:
        canvas.shadow(cover, 1.2)
    tone = random.normal(1, random.uniform(0, 0.07), 97).astype(np.float32)[modules, None]
    canvas.paint(cover, canvas.colour(CELLS) * tone * canvas.mottle(0.6, canvas.spread(0.02, 0.18)))
    frames = [canvas.lines(at, pitch, canvas.spread(0.025, 0.08)) for at, pitch in ((u, wide), (v, long))]
    canvas.paint(np.maximum(*frames) * cover.round(), np.float32(random.uniform(130, 255)))
    return cover


def glazing(canvas: Canvas) -> Floats:
    """Panes between broad bars, in a kerb, with the room showing through."""
    random, length, width = canvas.random, canvas.spread(3, 24), canvas.spread(2, 14)
    cover, bar = canvas.box(length, width), canvas.spread(0.06, 0.25)
    pitches = canvas.spread(0.6, 2.6), canvas.spread(2.4, 9)
    canvas.shadow(cover, 2)
    sides = np.where(canvas.v > 0, random.uniform(0.7, 1), 1).astype(np.float32)[..., None]
    canvas.paint(cover, canvas.colour(GLASS) * sides * canvas.mottle(canvas.spread(1.5, 6), random.uniform(0.08, 0.3)))
    bars = np.maximum(canvas.lines(canvas.u, pitches[0], bar), canvas.lines(canvas.v, pitches[1], bar))
    bars = np.maximum(bars * cover, cover - canvas.box(length - 3 * bar, width - 3 * bar))
    canvas.paint(bars, np.float32(random.choice([40, 180, 220, 245])))
    return cover


def sheet(canvas: Canvas) -> Floats:
    """Felt, a tarpaulin or seamed metal."""
    cover = canvas.box(canvas.spread(2, 40), canvas.spread(1.5, 24))
    colour = canvas.colour(SHEETS) * canvas.mottle(canvas.spread(1, 6), canvas.spread(0.01, 0.2))
    if canvas.random.random() < 0.5:
        seams = canvas.lines(canvas.u, canvas.spread(0.25, 0.75), 0.08)
        colour = colour * (1 + seams[..., None] * canvas.random.normal(0, 0.35))
    canvas.paint(cover, colour)
    return cover


def shade(canvas: Canvas) -> Floats:
    """Of a parapet or of plant on the roof."""
    cover = canvas.box(canvas.spread(1, 14), canvas.spread(0.8, 4))
    canvas.shadow(cover, 5)
    canvas.paint(cover, canvas.rgb.mean((0, 1)) * canvas.spread(0.8, 1.8) * canvas.mottle(2, 0.05))
    return cover


def roofing(canvas: Canvas) -> Floats:
    """A new, plain roof, for arrays to stand on."""
    cover = canvas.box(canvas.spread(8, 24), canvas.spread(7, 18))
    colour = canvas.colour(((225, 225, 222), (190, 188, 180), (140, 140, 140), (185, 105, 75), (205, 185, 160)))
    canvas.shadow(cover, 5)
    canvas.paint(cover, colour * canvas.mottle(canvas.spread(0.6, 5), canvas.spread(0.01, 0.08)))
    return cover
