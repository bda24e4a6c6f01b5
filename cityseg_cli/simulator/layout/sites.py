"""Industrial, commercial, leisure and open blocks."""

import math

from cityseg_cli.simulator.appearance import finishes
from cityseg_cli.simulator.layout import homes
from cityseg_cli.simulator.objects import barriers, buildings, furniture, plants, solar, sports, vehicles, works
from cityseg_cli.simulator.objects.buildings import HALL_ROOFS, HOUSE_ROOFS
from cityseg_cli.simulator.plot import XY, Plot
from cityseg_cli.simulator.scene import Scene


def shoreline(scene: Scene, plot: Plot) -> list[XY]:
    """An irregular outline inside the plot."""
    phases = [scene.rand.angle() for _ in range(3)]
    turns = [i * math.tau / 48 for i in range(48)]
    radii = [0.38 + sum(0.04 * math.sin((k + 2) * turn + phase) for k, phase in enumerate(phases)) for turn in turns]
    return [
        plot.point(r * plot.width * math.cos(turn), r * plot.depth * math.sin(turn))
        for r, turn in zip(radii, turns, strict=True)
    ]


def _paths(scene: Scene, plot: Plot, count: int, kind: str = "sidewalk") -> None:
    rand = scene.rand
    surface = (finishes.soil if kind == "dirt road" else finishes.paving)(rand, scene.theme, kind)
    width = rand.uniform(1.2, 2.8) if kind == "sidewalk" else rand.uniform(2.8, 6.5)
    for _ in range(count):
        frame, phase, waves = plot.turned(rand.randrange(2)), rand.angle(), rand.uniform(1, 6)
        path = [
            frame.point(frame.width * (i / 24 - 0.5), frame.depth * 0.4 * math.sin(phase + waves * i / 24))
            for i in range(25)
        ]
        scene.terrain.stroke(path, width, surface)


def _split(scene: Scene, block: Plot, low: float, high: float) -> tuple[Plot, Plot]:
    block = block.turned(scene.rand.randrange(4))
    cut = block.depth * scene.rand.uniform(low, high)
    return block.band(0, cut), block.band(cut, block.depth)


def park(scene: Scene, block: Plot) -> None:
    rand = scene.rand
    scene.terrain.paint(block, finishes.grass(rand, scene.theme))
    scene.terrain.roughen(block, 14, rand.uniform(0, 0.5))
    _paths(scene, block, rand.randint(1, 3))
    _paths(scene, block, rand.count(0.4), rand.choice(["dirt road", "road"]))
    if block.shortest > 35 and rand.chance(0.3):
        pond = scene.somewhere(block.inset(6), rand.uniform(18, 60), rand.uniform(15, 45))
        scene.terrain.flood(pond, finishes.water(rand, "lake"), shoreline(scene, pond), 0.6, 0.4)
    elif rand.chance(0.3):
        pit = scene.somewhere(block, rand.uniform(8, 20), rand.uniform(8, 16))
        scene.terrain.paint(pit, finishes.soil(rand, scene.theme, "sand"), pit.oval())
    plants.plant(scene, block, rand.spread(15, 90), 50, 27)
    furniture.furnish(scene, block, block.area / 500, ("grass",))


def plaza(scene: Scene, block: Plot) -> None:
    rand = scene.rand
    homes.yard(scene, block, 1)
    flight = scene.somewhere(block.inset(2), rand.uniform(5, 14), 3)
    furniture.stairs(scene, flight, scene.ground(flight), 1.4)
    if block.shortest > 22:
        hall = scene.somewhere(block.lengthwise(), rand.uniform(20, 50), rand.uniform(11, 20))
        buildings.church(scene, hall)
    plants.plant(scene, block, 25, 10, 16, ("paved yard",))
    furniture.furnish(scene, block, block.area / 130, ("paved yard",))


def wasteland(scene: Scene, block: Plot) -> None:
    """Scrub, with rock or a building site."""
    rand, theme, terrain = scene.rand, scene.theme, scene.terrain
    terrain.paint(block, finishes.soil(rand, theme) if rand.chance(0.55) else finishes.grass(rand, theme, wild=True))
    terrain.roughen(block, rand.uniform(5, 14), rand.uniform(0.1, 0.7))
    for _ in range(rand.randint(0, 3)):
        patch = scene.somewhere(block, rand.uniform(10, 45), rand.uniform(10, 35))
        kind = rand.pick({"rock": 1, "gravel": 1, "bare soil": 2})
        terrain.paint(patch, finishes.soil(rand, theme, kind), shoreline(scene, patch))
        terrain.roughen(patch.inset(2), 3.5, 0.9 if kind == "rock" else 0.15)
    _paths(scene, block, rand.randint(0, 1), rand.pick({"dirt road": 2, "road": 1}))
    plants.plant(scene, block, rand.spread(2, 30), rand.spread(10, 1200), 12)
    for spot in scene.scatter(block, 2, plants.NATURAL):
        furniture.clutter(scene, spot)
    if rand.chance(0.08):
        works.crane(scene, scene.somewhere(block, 2, 2))


def quarry(scene: Scene, block: Plot) -> None:
    """A pit with benches, or a crag or spoil heap."""
    rand, terrain = scene.rand, scene.terrain
    terrain.paint(block, finishes.open_ground(rand, scene.theme))
    outline, rise = shoreline(scene, block), rand.spread(4, 30) * rand.pick({-1: 3, 1: 2})
    if rise < 0 or rand.chance(0.3):
        terrain.paint(block, finishes.soil(rand, scene.theme, rand.choice(["gravel", "sand", "bare soil"])), outline)
    gradient = rand.spread(0.7, 8)
    face = finishes.soil(rand, scene.theme, "rock" if gradient > 1.2 else "gravel")
    terrain.scarp(outline, rise, gradient, rand.spread(4, 25), face)
    terrain.roughen(block, rand.uniform(5, 14), rand.uniform(0.05, 0.4))
    plants.plant(scene, block, rand.spread(3, 100), rand.spread(10, 400), 18)


def warehouse(scene: Scene, block: Plot) -> None:
    """One roof over most of the block: plain, or in steps."""
    rand = scene.rand
    z, height = scene.terrain.level(block, 4), rand.spread(4, 16)
    homes.yard(scene, block, 0.7)
    hall = scene.somewhere(block.lengthwise().inset(rand.uniform(3, 12)), block.area, rand.uniform(60, 130))
    style, step = buildings.design(scene, HALL_ROOFS, 0.8), rand.pick({0.0: 1, 0.45: 1})
    with scene.instance("building"):
        if not step and rand.chance(0.4):
            homes.yard(scene, hall, 1)
            scene.box(hall, z - 1, z + height, style.walls, finishes.flat_roofing(rand, scene.theme))
        else:
            for part in scene.visible(hall.cells(rand.uniform(25, 70), rand.uniform(25, 70))) if step else [hall]:
                buildings.wing(scene, part, z, height * (1 + rand.around(step)), style)
    plants.plant(scene, block, 50, 80, 15)


def petrol_station(scene: Scene, block: Plot) -> None:
    """Canopies on columns, which look like bridge decks that lead nowhere."""
    rand = scene.rand
    for cell in scene.visible(block.cells(48, 42)):
        z = scene.terrain.level(cell, 2)
        homes.yard(scene, cell, 0.9)
        shop, forecourt = _split(scene, cell.inset(2), 0.25, 0.4)
        shop = scene.somewhere(shop, rand.uniform(10, 25), rand.uniform(7, 12))
        buildings.building(scene, shop, rand.uniform(3, 5), buildings.design(scene, HOUSE_ROOFS, 0.8))
        canopy, top = scene.somewhere(forecourt, rand.uniform(12, 42), rand.uniform(6, 18)), z + rand.uniform(4, 7)
        fascia = finishes.facade(rand, windows=False)
        scene.box(canopy, top - rand.uniform(0.3, 1.1), top, fascia, finishes.flat_roofing(rand, scene.theme))
        for bay in canopy.columns(7):
            scene.post(bay.centre, top - z - 0.2, 0.4, fascia)
            if rand.chance(0.4):
                vehicles.car(scene, bay.part(2, rand.around(bay.depth / 2), 1, 1, math.pi / 2))
        plants.plant(scene, cell, 40, 80, 14)


def parking(scene: Scene, block: Plot) -> None:
    scene.terrain.grade(block.lengthwise(), 2)
    works.parking_lot(scene, block.inset(scene.rand.uniform(0, 2.5)))
    plants.plant(scene, block, 120, 150, 14)


def _grounds(scene: Scene, plot: Plot) -> None:
    """What lies beside a large building."""
    rand = scene.rand
    sport, pool = 1.2 * (plot.shortest > 19), 3 * scene.theme.pools * (plot.shortest > 13)
    use = rand.pick({"parking": 5, "lawn": 2, "sport": sport, "pool": pool})
    if use == "parking" and plot.shortest > 6:
        works.parking_lot(scene, plot.inset(0.7))
    elif use == "sport":
        sports.ground(scene, plot)
    elif use == "pool":
        sports.pool(scene, scene.somewhere(plot.lengthwise().inset(3.5), rand.uniform(12, 32), rand.uniform(6, 15)))
    else:
        _paths(scene, plot, 1, rand.pick({"sidewalk": 3, "road": 1}))


def _complex(scene: Scene, block: Plot, size: float, heights: tuple[float, float], flat_share: float) -> None:
    """Large buildings in their own grounds."""
    rand = scene.rand
    style = buildings.design(scene, HOUSE_ROOFS, flat_share)
    for cell in scene.visible(block.cells(size, size)):
        homes.yard(scene, cell, scene.theme.paving * 0.2)
        site, rest = _split(scene, cell, 0.4, 0.75)
        _grounds(scene, rest)
        scene.terrain.level(site, 3)
        body = scene.somewhere(site.inset(2.5), site.width * rand.uniform(0.6, 1), rand.uniform(12, 40))
        style = style if rand.chance(0.4) else buildings.design(scene, HOUSE_ROOFS, flat_share)
        buildings.building(scene, body, rand.spread(*heights), style)
        if rand.chance(0.3):
            flight = site.part(rand.around(site.width * 0.3), 1.2 - site.depth / 2, rand.uniform(2, 8), 2.4)
            furniture.stairs(scene, flight, scene.ground(flight), 1.1)
        plants.plant(scene, cell, 65, 90, 22)
        furniture.furnish(scene, cell, 2, ("grass",))


def towers(scene: Scene, block: Plot) -> None:
    _complex(scene, block, 55, (12, 65), 0.9)


def institution(scene: Scene, block: Plot) -> None:
    _complex(scene, block, scene.rand.uniform(40, 75), (3.5, 17), 0.45 + scene.theme.flat_roofs * 0.5)


def hotel(scene: Scene, block: Plot) -> None:
    rand = scene.rand
    site, garden = _split(scene, block, 0.35, 0.55)
    homes.yard(scene, block, 0.4)
    for cell in garden.columns(40):
        if cell.shortest > 12:
            sports.pool(scene, scene.somewhere(cell.inset(3.5), rand.uniform(12, 34), rand.uniform(6, 17)))
    buildings.building(scene, site.inset(2), rand.spread(4, 22), buildings.design(scene, HOUSE_ROOFS, 0.6))
    plants.plant(scene, block, 90, 120, 14)


def mall(scene: Scene, block: Plot) -> None:
    rand = scene.rand
    scene.terrain.level(block, 4)
    site, lot = _split(scene, block, 0.4, 0.7)
    homes.yard(scene, site, 0.55)
    works.parking_lot(scene, lot.inset(1.5))
    buildings.building(
        scene, site.inset(rand.uniform(2, 6)), rand.uniform(4.5, 13), buildings.design(scene, HALL_ROOFS, 0.78)
    )
    plants.plant(scene, block, 80, 100, 13)


def factory(scene: Scene, block: Plot) -> None:
    rand, theme = scene.rand, scene.theme
    for cell in scene.visible(block.cells(size := rand.spread(40, 140), size)):
        scene.terrain.level(cell, 3)
        if rand.chance(0.5):
            scene.terrain.paint(cell.inset(2), finishes.paving(rand, theme, "paved yard"))
        else:
            scene.terrain.paint(cell.inset(2), finishes.soil(rand, theme, rand.choice(["gravel", "bare soil"])))
        site, apron = _split(scene, cell.inset(3), 0.5, 0.8)
        buildings.building(
            scene, site.inset(rand.uniform(0, 3)), rand.spread(4, 14), buildings.design(scene, HALL_ROOFS, 0.35)
        )
        for part in apron.inset(1).columns(35):
            rand.pick({works.parking_lot: 4, _lorry_park: 3, _storage: 3, works.containers: 1, works.tanks: 1})(
                scene, part
            )
        if rand.chance(0.5):
            barriers.enclose(scene, cell.inset(1).edges()[1:])
        plants.plant(scene, cell, 50, 90, 15)


def _lorry_park(scene: Scene, plot: Plot) -> None:
    vehicle = vehicles.truck if scene.rand.chance(0.75) else vehicles.coach
    for bay in (plot if plot.depth > 13 else plot.turned()).cells(4, 18):
        if scene.rand.chance(0.35):
            vehicle(scene, bay.turned())


def _storage(scene: Scene, plot: Plot) -> None:
    for _ in range(int(plot.area / 45)):
        furniture.clutter(scene, scene.somewhere(plot, 1, 1))


def terminal(scene: Scene, block: Plot) -> None:
    scene.terrain.level(block, 3)
    homes.yard(scene, block, 1)
    scene.rand.pick({works.containers: 2, works.tanks: 1})(scene, block.inset(4))
    if scene.rand.chance(0.5):
        works.crane(scene, block.band(0, 4))


def farmstead(scene: Scene, block: Plot) -> None:
    rand, theme = scene.rand, scene.theme
    scene.terrain.paint(block, finishes.open_ground(rand, theme, rand.chance(0.5)))
    _paths(scene, block, rand.randint(1, 2), rand.pick({"dirt road": 2, "road": 1}))
    plants.field(scene, block.band(block.depth * 0.6, block.depth))
    stead = scene.somewhere(block.band(0, block.depth * 0.6), 75, 50)
    scene.terrain.level(stead, 5)
    scene.terrain.paint(
        stead, finishes.soil(rand, theme, rand.choice(["gravel", "bare soil"])), shoreline(scene, stead)
    )
    for cell in scene.visible(stead.cells(25, 23)):
        use = rand.pick({"barn": 4, "house": 2, "glass": 1, "silos": 0.7, "yard": 2})
        site = scene.somewhere(cell, rand.uniform(12, 24), rand.uniform(8, 16))
        if use in ("barn", "house"):
            roofs = HALL_ROOFS if use == "barn" else HOUSE_ROOFS
            buildings.building(scene, site, rand.uniform(2.6, 6), buildings.design(scene, roofs, 0.05))
        elif use == "yard":
            vehicles.road_vehicle(scene, site)
            furniture.clutter(scene, scene.somewhere(cell, 1, 1))
        else:
            (buildings.greenhouse if use == "glass" else works.tanks)(scene, site)
    plants.plant(scene, stead.inset(-6), 40, 50, 24, ("grass",))


def farmland(scene: Scene, block: Plot) -> None:
    rand = scene.rand
    for part in scene.visible(block.columns(rand.uniform(35, 110))):
        plants.field(scene, part.turned(rand.randrange(2)))
        edge = rand.pick({"": 3, "barrier": 3, "trees": 2, "ditch": 1.5})
        if edge == "barrier":
            barriers.enclose(scene, part.edges()[1:3])
        elif edge == "trees":
            plants.plant(scene, part.slice(0, 4), 350, 600, 22)
        elif edge == "ditch":
            scene.terrain.grade(part.slice(0, 5).turned(), 2, -rand.uniform(0.6, 1.5))


def solar_farm(scene: Scene, block: Plot) -> None:
    site = scene.somewhere(block.inset(4), scene.rand.uniform(20, 150), scene.rand.uniform(15, 150))
    solar.racks(scene, site, solar.modules(scene, "ground solar panel"))
    barriers.fence(scene, block.inset(1.5).edges(), 2)


def apron(scene: Scene, block: Plot) -> None:
    rand = scene.rand
    scene.terrain.level(block, 4)
    homes.yard(scene, block.inset(4), 1)
    length = rand.spread(7, 34)
    for stand in scene.visible(block.inset(4).cells(length * 1.5, length * 2)):
        if rand.chance(0.6):
            vehicles.aircraft(scene, stand, length)
