"""Blocks where people live."""

from dataclasses import replace

from cityseg_cli.simulator.appearance import finishes
from cityseg_cli.simulator.objects import barriers, buildings, furniture, plants, solar, sports, vehicles
from cityseg_cli.simulator.objects.buildings import HOUSE_ROOFS, TOWN_ROOFS
from cityseg_cli.simulator.plot import Plot
from cityseg_cli.simulator.scene import Scene


def yard(scene: Scene, plot: Plot, paved_share: float) -> None:
    rand, theme = scene.rand, scene.theme
    if rand.chance(paved_share):
        scene.terrain.paint(plot, finishes.paving(rand, theme, "paved yard"))
    else:
        scene.terrain.paint(plot, finishes.open_ground(rand, theme, rand.chance(0.2)))


def _frontages(block: Plot, depth: float) -> list[Plot]:
    """Rows of lots, back to back, that face outward."""
    return [row.turned(2 * (i % 2)) for i, row in enumerate(block.lengthwise().rows(depth))]


def _garden(scene: Scene, plot: Plot, pool_share: float) -> None:
    rand = scene.rand
    if plot.shortest < 3:
        return
    halves = plot.lengthwise().turned(rand.choice([0, 2]))
    near, far = halves.slice(0, halves.width * 0.7), halves.slice(halves.width * 0.7, halves.width)
    if plot.shortest > 5 and rand.chance(pool_share):
        length = rand.uniform(5, 13)
        sports.pool(scene, scene.somewhere(near.inset(1.1), length, length * rand.uniform(0.4, 0.6)))
    elif rand.chance(0.4):
        scene.terrain.paint(
            scene.somewhere(near, rand.uniform(3, 8), rand.uniform(3, 6)), finishes.soil(rand, scene.theme)
        )
    if rand.chance(0.7):
        shed = scene.somewhere(far, rand.spread(1.8, 6), rand.spread(1.8, 4.5))
        (buildings.greenhouse if rand.chance(0.1) else buildings.outbuilding)(scene, shed)
    for spot in scene.scatter(plot, 0.7, (*plants.NATURAL, "paved yard")):
        rand.pick({furniture.clutter: 3, furniture.parasol: 1, furniture.bench: 1, furniture.bins: 1})(scene, spot)


def _house_lot(scene: Scene, lot: Plot, pool_share: float) -> None:
    rand, theme = scene.rand, scene.theme
    yard(scene, lot, theme.paving * 0.45)
    setback, depth = rand.uniform(1, lot.depth * 0.22), min(rand.uniform(7.5, 15), lot.depth * 0.55)
    drive = lot.slice(0.4, min(rand.uniform(3.2, 6), lot.width * 0.3)).band(0, setback + depth * rand.uniform(0.5, 1))
    house = scene.somewhere(
        lot.band(setback, setback + depth).slice(drive.width + 0.4, lot.width - 0.8), rand.uniform(8, 21), depth
    )
    if rand.chance(0.6):
        retained = rand.chance(0.4)
        z = scene.terrain.level(lot, 0.4 if retained else 3)
        if retained and max(abs(scene.terrain.height(*corner) - z) for corner in lot.inset(-0.7).corners()) > 0.8:
            barriers.wall(scene, lot.inset(0.2).edges(), 0.2)
    surface = finishes.paving(rand, theme, "paved yard") if rand.chance(0.8) else finishes.soil(rand, theme, "gravel")
    scene.terrain.paint(drive, surface)
    if rand.chance(0.3 + theme.traffic * 0.5):
        vehicles.car(scene, drive.band(0, 5.5).turned())
    if drive.depth > 10 and rand.chance(0.5):
        end = drive.band(drive.depth - 5.5, drive.depth)
        if rand.chance(0.35):
            solar.carport(scene, end, rand.chance(theme.solar * 0.5))
        else:
            buildings.outbuilding(scene, end)
    patio = scene.somewhere(lot.band(setback + depth, setback + depth + 3), house.width * 0.6, 3)
    scene.terrain.paint(patio, finishes.paving(rand, theme, "paved yard"))
    _garden(scene, lot.band(setback + depth + 1, lot.depth).inset(0.5), pool_share)
    height = rand.pick({2.9: 5, 4.2: 1.5, 5.8: 4, 8.6: 0.7}) * rand.uniform(0.9, 1.12)
    house = house.part(0, 0, house.width, house.depth, rand.around(0.3) * (lot.width > 24))
    buildings.building(scene, house, height, buildings.design(scene, HOUSE_ROOFS, theme.flat_roofs))
    if rand.chance(0.8):
        front = lot.slice(drive.width + 0.5, lot.width).inset(0.2).edges()[:1] * rand.chance(0.6)
        barriers.enclose(scene, lot.inset(0.2).edges()[1:3] + front)
    plants.plant(scene, lot, 55, 130, 17)


def houses(scene: Scene, block: Plot) -> None:
    width = scene.rand.spread(13, 28)
    for row in _frontages(block, scene.rand.uniform(24, 38)):
        for lot in scene.visible(row.columns(width)):
            if lot.shortest > 10 and scene.rand.chance(0.93):
                _house_lot(scene, lot, scene.theme.pools)
            else:
                plants.plant(scene, lot, 100, 150)


def villas(scene: Scene, block: Plot) -> None:
    for row in _frontages(block, 34):
        for lot in scene.visible(row.columns(scene.rand.uniform(20, 32))):
            if lot.shortest > 12:
                _house_lot(scene, lot, 0.85)


def hillside(scene: Scene, block: Plot) -> None:
    """Level houses on platforms cut into the slope, behind banks or retaining walls."""
    rand, theme, terrain = scene.rand, scene.theme, scene.terrain
    if rand.chance(0.4):
        terrain.terrace(block, rand.uniform(1.5, 5))
    size, fullness = rand.uniform(15, 30), rand.uniform(0.4, 0.95)
    for lot in scene.visible(block.cells(size, size)):
        yard(scene, lot, theme.paving * 0.3)
        if lot.shortest > 9 and rand.chance(fullness):
            bank, margin = rand.pick({0.4: 1, rand.uniform(1.5, 5): 1.3}), rand.uniform(0, 3)
            platform = scene.somewhere(lot, *(rand.uniform(7, 16) + 2 * (bank + margin) for _ in range(2)))
            if rand.chance(0.8):
                terrain.level(platform, bank)
                yard(scene, platform.inset(bank - 0.4), 0.5)
            house = platform.inset(min(bank + margin, platform.shortest / 2 - 3))
            buildings.building(
                scene, house, rand.spread(2.8, 10), buildings.design(scene, HOUSE_ROOFS, theme.flat_roofs)
            )
        elif rand.chance(0.4):
            buildings.outbuilding(scene, scene.somewhere(lot, rand.spread(2, 6), rand.spread(2, 4.5)))
        plants.plant(scene, lot, 70, 160, 18)


def allotments(scene: Scene, block: Plot) -> None:
    """Small gardens, most with a shed."""
    for lot in scene.visible(block.cells(scene.rand.uniform(8, 14), scene.rand.uniform(12, 22))):
        yard(scene, lot, 0.05)
        _garden(scene, lot.inset(0.5), 0)
        if scene.rand.chance(0.4):
            barriers.enclose(scene, lot.edges()[:2])
        plants.plant(scene, lot, 50, 200, 9)


def old_quarter(scene: Scene, block: Plot) -> None:
    """Houses wall to wall through the whole block, around small courtyards."""
    rand, theme = scene.rand, scene.theme
    yard(scene, block, 0.9)
    height, unevenness, size = rand.spread(5, 20), rand.uniform(0.05, 0.45), rand.uniform(7, 14)
    for row in block.rows(size * 1.2):
        for lot in scene.visible(row.columns(size * rand.uniform(0.7, 1.3))):
            if rand.chance(0.16):
                plants.plant(scene, lot, 60, 100, 14, ("paved yard",))
                continue
            style = replace(buildings.design(scene, TOWN_ROOFS, theme.flat_roofs), overhang=0.2, balconies=False)
            lot = lot.part(0, 0, lot.width, lot.depth, rand.around(0.08)).turned(rand.randrange(2))
            buildings.wing(scene, lot, scene.ground(lot), height * (1 + rand.around(unevenness)), style)


def terraces(scene: Scene, block: Plot) -> None:
    """Rows of like houses with narrow gardens."""
    rand, theme = scene.rand, scene.theme
    for row in _frontages(block, rand.uniform(20, 30)):
        style, height = buildings.design(scene, {"gable": 1}, theme.flat_roofs * 0.6), rand.uniform(5, 9)
        setback, depth = rand.pick({0.0: 1, 3.5: 2}), min(rand.uniform(8, 11), row.depth * 0.55)
        for lot in scene.visible(row.columns(rand.uniform(5, 8))):
            yard(scene, lot, 0.25 + theme.paving * 0.5)
            with scene.instance("building"):  # a house with its rear extension
                if rand.chance(0.93):
                    own = replace(style, with_panels=rand.chance(theme.solar))
                    if rand.chance(0.25):
                        own = replace(own, roofing=finishes.pitched_roofing(rand, theme))
                    z = scene.ground(row.part(0, 0, 1, 1)) * 0.2 + scene.ground(lot) * 0.8
                    buildings.wing(scene, lot.band(setback, setback + depth), z, height, own)
                if rand.chance(0.5):
                    buildings.outbuilding(
                        scene,
                        scene.somewhere(lot.band(setback + depth, setback + depth + 3.5), rand.uniform(2.5, 7), 3.5),
                    )
            garden = lot.band(setback + depth, lot.depth)
            _garden(scene, garden.band(min(3.5, garden.depth / 2), garden.depth), theme.pools * 0.3)
            barriers.enclose(scene, garden.edges()[1:3])
            plants.plant(scene, lot, 70, 260, 13)


def perimeter(scene: Scene, block: Plot) -> None:
    """Town houses wall to wall around a built-up court."""
    rand, theme = scene.rand, scene.theme
    yard(scene, block, 0.6)
    depth, height = min(rand.uniform(9, 15), block.shortest / 2), rand.spread(6, 22)
    frontage, unevenness = rand.spread(5.5, 18), rand.uniform(0.05, 0.4)
    for side in range(4):
        row = block.turned(side).band(0, depth).inset(depth * (side % 2), 0)
        for lot in scene.visible(row.columns(frontage) if row.width > 3 else []):
            lot = lot.band(0, depth * rand.uniform(0.8, 1.25))
            style = replace(
                buildings.design(scene, TOWN_ROOFS, 0.1 + theme.flat_roofs * 0.9), overhang=rand.uniform(0.02, 0.35)
            )
            gable_to_street = lot.width < 9 and rand.chance(0.5)
            buildings.wing(
                scene, lot.turned(gable_to_street), scene.ground(lot), height * (1 + rand.around(unevenness)), style
            )
    court, infill = block.inset(depth), rand.uniform(0.1, 0.85)
    for cell in scene.visible(court.cells(8, 9) if court.shortest > 3 else []):
        if rand.chance(infill):
            style = buildings.design(scene, TOWN_ROOFS, 0.5)
            site = scene.somewhere(cell, rand.uniform(4, 11), rand.uniform(5, 12))
            buildings.wing(scene, site, scene.ground(cell), rand.uniform(2.6, height * 0.75), style)
        else:
            yard(scene, cell, 0.4)
            if cell.shortest > 6 and rand.chance(0.5 * theme.pools):
                sports.pool(scene, scene.somewhere(cell.inset(1), rand.uniform(4, 9), rand.uniform(2.5, 5)))
            barriers.enclose(scene, cell.edges()[:2])
            plants.plant(scene, cell, 110, 220, 19)


def informal(scene: Scene, block: Plot) -> None:
    """Small houses close together, out of line with each other."""
    rand, theme = scene.rand, scene.theme
    scene.terrain.paint(block, finishes.soil(rand, theme))
    size, disorder, fullness = rand.uniform(6.5, 14), rand.uniform(0.03, 0.35), rand.uniform(0.65, 0.97)
    for cell in scene.visible(block.cells(size, size * 1.2)):
        if rand.chance(fullness):
            hut = scene.somewhere(
                cell, cell.width * rand.uniform(0.65, 1), cell.depth * rand.uniform(0.65, 1), rand.gauss(0, disorder)
            )
            style = buildings.design(scene, {"shed": 2, "gable": 3, "hip": 2}, theme.flat_roofs * 0.6)
            if style.shape != "flat":
                style = replace(style, roofing=finishes.metal_roofing(rand, replace(theme, wear=0.95)))
            style = replace(style, gradient=rand.uniform(0.12, 0.5), with_panels=style.with_panels and rand.chance(0.3))
            buildings.building(scene, hut, rand.pick({2.5: 6, 3.2: 3, 5.6: 1.3}), style)
        elif rand.chance(0.4):
            barriers.wall(scene, cell.inset(0.6).edges(), rand.uniform(1, 2.4))
    plants.plant(scene, block, 90, 120, 16)
    for spot in scene.scatter(block, block.area / 200, plants.NATURAL):
        rand.pick({furniture.clutter: 4, vehicles.two_wheelers: 1})(scene, spot)
