"""Solar arrays: flush with a slope, on racks, and over parked cars."""

import math
from dataclasses import dataclass

from cityseg_cli.simulator.appearance import colours, finishes
from cityseg_cli.simulator.appearance.material import Material
from cityseg_cli.simulator.plot import Plot
from cityseg_cli.simulator.scene import Scene, builds


@dataclass(frozen=True)
class Slope:
    """A rectangle of roof, in plan, that climbs from its front to its back."""

    plot: Plot
    z: float  # at the front
    gradient: float

    def height(self, part: Plot) -> float:
        """The roof's height under the front of a part that is lined up with it."""
        plot = self.plot
        v = (part.y - plot.y) * math.cos(plot.angle) - (part.x - plot.x) * math.sin(plot.angle)
        return self.z + (v + (plot.depth - part.depth) / 2) * self.gradient

    def lay(self, scene: Scene, part: Plot, lift: float, material: Material) -> None:
        scene.sheet(part, self.height(part) + lift, material, part.depth * self.gradient)


def modules(scene: Scene, kind: str = "rooftop solar panel") -> Material:
    return finishes.modules(scene.rand, kind, scene.photos.panels)


@builds("solar panel")
def flush_array(scene: Scene, slope: Slope, panel: Material, fill: float) -> Plot:
    """Whole modules over about `fill` of the slope, in blocks with walkways between. Returns the area taken."""
    rand, room = scene.rand, slope.plot.inset(0.3)
    width, depth = panel.cell[0], panel.cell[1] / math.hypot(1, slope.gradient)
    most_columns, most_rows = int(room.width / width), int(room.depth / depth)
    if most_columns < 2 or most_rows < 1:
        return room.inset(room.width)
    share = fill ** rand.random()
    columns, rows = max(2, round(most_columns * share)), max(1, round(most_rows * fill / share))
    area, lift = scene.somewhere(room, columns * width, rows * depth), rand.uniform(0.06, 0.22)
    block_columns, block_rows = rand.randint(6, 30), rand.pick({1: 1, 2: 3, 3: 2, 4: 2, 6: 1, 10: 1})
    aisle, gap, ragged = rand.uniform(0.4, 1.5), rand.pick({0.0: 1, 1.0: 2}) * rand.spread(0.4, 1.3), rand.chance(0.35)
    v = 0.0
    while (count := min(block_rows, int((area.depth - v) / depth + 1e-6))) > 0:
        band, u = area.band(v, v + count * depth), width * rand.randint(0, columns // 3 if ragged else 0)
        while (run := min(block_columns, int((area.width - u) / width + 1e-6))) > 0:
            if area.area < 60 or rand.chance(0.93):
                slope.lay(scene, band.slice(u, u + run * width), lift, panel)
            u += run * width + aisle
        v += count * depth + gap
    return area


@builds("solar panel")
def racks(scene: Scene, plot: Plot, panel: Material, z: float | None = None) -> None:
    """Tilted rows on a flat roof at `z`, or on the ground."""
    rand = scene.rand
    length = panel.cell[1] * (rand.randint(2, 3) if z is None else rand.pick({1: 5, 2: 3, 3: 1, 4: 0.5}))
    tilt, paired = math.radians(rand.spread(5, 32 if length < 5 else 18)), z is not None and rand.chance(0.15)
    depth, rise = length * math.cos(tilt), length * math.sin(tilt)
    pitch = (2 * depth + 0.5) if paired else depth + 0.35 + rise * rand.uniform(0.6, 2.6)
    lift = rand.uniform(0.5, 1) if z is None else rand.pick({0.15: 6, 0.5: 2, 2.2: 0.7})
    table, aisle = panel.cell[0] * round(rand.spread(2, 26)), rand.spread(0.35, 1.5)
    for row in range(int((plot.depth + pitch - depth * (1 + paired)) / pitch)):
        for piece in scene.visible(plot.band(row * pitch, row * pitch + depth).columns(table)):
            if plot.area > 80 and rand.chance(0.07):
                continue
            piece = piece.inset(aisle / 2, 0)
            base = (scene.ground(piece) if z is None else z) + lift
            scene.sheet(piece, base, panel, rise)
            if paired:
                scene.sheet(piece.part(0, depth + 0.05, piece.width, depth).turned(2), base, panel, rise)


@builds("building")
def carport(scene: Scene, plot: Plot, with_panels: bool) -> None:
    """A roof on posts."""
    rand = scene.rand
    cover = finishes.metal_roofing(rand, scene.theme)._replace(kind="carport")
    slope = Slope(plot, scene.ground(plot) + rand.uniform(2.3, 2.9 + plot.shortest * 0.12), rand.uniform(0, 0.14))
    slope.lay(scene, plot, 0, cover)
    scene.walls(plot, slope.z - 0.2, slope.z, cover)
    if with_panels:
        with scene.instance("solar panel"):
            slope.lay(scene, plot.inset(rand.uniform(0, 0.3)), 0.1, modules(scene, "carport solar panel"))
    for bay in plot.columns(5):
        for v in (-0.4, 0.4):
            at = bay.point(0, v * bay.depth)
            scene.post(at, slope.z - scene.terrain.height(*at), 0.15, Material("carport", colours.STEEL))
