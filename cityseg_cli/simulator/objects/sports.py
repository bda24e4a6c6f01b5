"""Pitches, courts, tracks, grandstands and swimming pools."""

import math

from cityseg_cli.simulator.appearance import colours, finishes
from cityseg_cli.simulator.appearance.colours import draw, scale, vary
from cityseg_cli.simulator.appearance.material import Colour, Material
from cityseg_cli.simulator.objects import barriers, furniture, solar
from cityseg_cli.simulator.plot import XY, Plot
from cityseg_cli.simulator.scene import Scene, builds


def _surface(scene: Scene, colour: Colour) -> Material:
    rand = scene.rand
    surface = Material(
        "sports field", colour, rand.spread(0.015, 0.09), rand.spread(0.008, 0.07), reflectance=rand.uniform(0.15, 0.6)
    )
    return finishes.stained(rand, surface, rand.uniform(0.15, 0.5))


def _outline(scene: Scene, path: list[XY], width: float = 0.1, colour: Colour = colours.WHITE) -> None:
    scene.terrain.stroke([*path, path[0]], width, Material("sports field", colour))


def _turf(scene: Scene) -> Material:
    rand = scene.rand
    colour = draw(rand, colours.TURFS) if rand.chance(0.6) else finishes.grass(rand, scene.theme).colour
    turf = _surface(scene, colour)._replace(roughness=rand.spread(0.003, 0.02))
    if rand.chance(0.3):
        turf = turf._replace(
            patch_colour=colours.mix(turf.colour, scene.theme.soil, 0.7), patch_softness=1.2, patch_size=(14, 10)
        )
    if rand.chance(0.45):
        stripe = rand.uniform(2.5, 6)
        return turf._replace(
            cell=(2 * stripe, 500), line=(stripe, 0), line_colour=scale(turf.colour, rand.uniform(0.84, 0.96))
        )
    return turf


def pitch(scene: Scene, plot: Plot, turf: Material | None = None) -> None:
    rand, plot = scene.rand, plot.lengthwise()
    scene.terrain.paint(plot, turf or (_turf(scene) if rand.chance(0.93) else _surface(scene, scene.theme.soil)))
    play, width = plot.inset(rand.spread(1, max(3.5, plot.depth * 0.15))), rand.pick({0.1: 2, 0.2: 2})
    paint = colours.mix(colours.WHITE, scene.theme.grass, 0.6 * rand.random() ** 2)
    if rand.chance(0.35):
        _outline(scene, play.inset(-0.8).corners(), rand.uniform(0.2, 1.8), paint)
        zone = _surface(scene, draw(rand, rand.choice([colours.COURTS, colours.BRIGHTS, colours.PAINTS])))
        strips = play.columns(play.width / 12)
        for part in (strips[0], strips[-1], play.part(0, 0, 9, 7)):
            scene.terrain.paint(part, zone)
        for end in (strips[0], strips[-1]):
            for letter in end.inset(2.5, end.depth * 0.2).rows(4):
                _outline(scene, letter.inset(0, 0.7).corners()[: rand.randint(2, 4)], 0.7)
        marks = [strip.corners() for strip in play.inset(play.width / 12, 0).columns(play.width / 24)]
    else:
        circle = play.depth * 0.27
        marks = [play.slice(0, play.width / 2).corners(), play.part(0, 0, circle, circle).oval()]
        for end in (play, play.turned(2)):
            marks += [
                end.slice(0, end.width * a).inset(0, end.depth * b).corners() for a, b in ((0.157, 0.2), (0.052, 0.365))
            ]
            goal = end.part(-end.width / 2, 0, 0.1, end.depth * 0.11)
            barriers.fence(scene, goal.edges()[1:2], 2.4)
    for mark in [play.corners(), *marks]:
        _outline(scene, mark, width, paint)


def courts(scene: Scene, plot: Plot) -> None:
    """Tennis or basketball, side by side."""
    rand, tennis = scene.rand, scene.rand.chance(0.55)
    outer = _surface(scene, draw(rand, colours.COURTS))
    inner, key = (_surface(scene, draw(rand, colours.COURTS)) if rand.chance(0.7) else outer for _ in range(2))
    if rand.chance(0.3):  # worn through to the concrete
        concrete = draw(rand, colours.CONCRETES)
        outer, inner = (
            paint._replace(patch_colour=concrete, patch_size=(2, 2), grain=0.06) for paint in (outer, inner)
        )
    scene.terrain.paint(plot, outer)
    for cell in plot.lengthwise().cells(*((34, 18) if plot.shortest < 28 else (18, 34))):
        play = cell.lengthwise()
        play = play.part(0, 0, min(play.width - 2, 23.8 if tennis else 28), min(play.depth - 2, 11 if tennis else 15))
        scene.terrain.paint(play, inner)
        marks = [play.corners(), play.slice(0, play.width / 2).corners()]
        if tennis:
            marks += [box.corners() for box in (play.inset(0, 1.37), *play.inset(play.width * 0.23, 1.37).rows(4))]
            barriers.fence(scene, [(play.point(0, -6), play.point(0, 6))], 1)
        else:
            marks.append(play.part(0, 0, 3.6, 3.6).oval())
            for end in (play, play.turned(2)):
                lane = end.part(2.9 - end.width / 2, 0, 5.8, 4.9)
                scene.terrain.paint(lane, key)
                marks += [lane.corners(), _arc(end.part(-end.width / 2, 0, 0, 0), end.depth * 0.46, math.pi)]
        for mark in marks:
            _outline(scene, mark)
    if rand.chance(0.7):
        barriers.fence(scene, plot.edges(), rand.uniform(2, 4))


def _arc(centre: Plot, radius: float, sweep: float) -> list[XY]:
    """Symmetric about the plot's u."""
    turns = [sweep * (i / 16 - 0.5) for i in range(17)]
    return [centre.point(radius * math.cos(turn), radius * math.sin(turn)) for turn in turns]


def _oval_track(plot: Plot) -> list[XY]:
    straight = (plot.width - plot.depth) / 2
    return [
        point for end in (plot, plot.turned(2)) for point in _arc(end.part(straight, 0, 0, 0), plot.depth / 2, math.pi)
    ]


def athletics(scene: Scene, plot: Plot) -> None:
    rand, plot = scene.rand, plot.lengthwise()
    lanes, rubber = rand.randint(4, 8), _surface(scene, draw(rand, colours.TRACKS))
    scene.terrain.paint(plot, rubber, _oval_track(plot))
    for lane in range(lanes + 1):
        _outline(
            scene, _oval_track(plot.inset(0.2 + lane * 1.22)), colour=colours.mix(rubber.colour, colours.WHITE, 0.55)
        )
    infield, turf = plot.inset(0.5 + lanes * 1.22), _turf(scene)
    if rand.chance(0.7):
        scene.terrain.paint(infield, turf, _oval_track(infield))
    pitch(scene, infield.inset(infield.depth * 0.3, infield.depth * 0.05), turf)


def diamond(scene: Scene, plot: Plot) -> None:
    home = plot.part(5 - plot.width / 2, 5 - plot.depth / 2, 0, 0, math.pi / 4)
    radius, clay = plot.shortest - 7, _surface(scene, vary(scene.rand, (185, 135, 98)))
    base = min(radius * 0.32, 27)
    scene.terrain.paint(plot, turf := _turf(scene), [home.point(-6, 0), *_arc(home, radius, math.pi * 0.55)])
    scene.terrain.paint(plot, clay, [home.point(-4, 0), *_arc(home, base * 1.65, math.pi * 0.55)])
    if scene.rand.chance(0.6):
        scene.terrain.paint(plot, turf, home.part(base * 0.72, 0, base * 0.85, base * 0.85, math.pi / 4).corners())
        scene.terrain.paint(plot, clay, home.part(base * 0.7, 0, 5, 5).oval())
    _outline(scene, [home.centre, *_arc(home, radius - 1, math.pi / 2)])


@builds("building")
def grandstand(scene: Scene, plot: Plot) -> None:
    """Seats that climb toward the back, often under a roof."""
    rand, z = scene.rand, scene.ground(plot)
    seats = Material("roof", draw(rand, rand.choice([colours.BRIGHTS, colours.CONCRETES])), 0.05, 0.08)
    seats = seats._replace(cell=(9, 50), line=(1.1, 0), line_colour=draw(rand, colours.CONCRETES))
    gradient = rand.uniform(0.35, 0.6)
    for i, tier in enumerate(plot.rows(0.85)):
        top = z + 1.2 + i * 0.85 * gradient
        scene.box(tier, top - 0.45, top, seats)
        scene.walls(tier.inset(-0.02, 0.01), z - 1, top - 0.45, Material("facade", seats.line_colour))
    if rand.chance(0.55):
        roof = solar.Slope(
            plot.band(plot.depth * rand.uniform(0, 0.5), plot.depth).turned(2), z + 4.5 + plot.depth * gradient, 0.1
        )
        roof.lay(scene, roof.plot, 0, finishes.metal_roofing(rand, scene.theme))
        if rand.chance(scene.theme.solar):
            solar.flush_array(scene, roof, solar.modules(scene), 0.9)


def ground(scene: Scene, plot: Plot) -> None:
    """Whatever sport fits the plot."""
    rand, plot = scene.rand, plot.lengthwise()
    scene.terrain.level(plot, 2.5)
    plot = plot.inset(2.5)
    if plot.depth > 48 and rand.chance(0.45):
        depth = rand.uniform(6, plot.depth * 0.28)
        grandstand(scene, plot.band(plot.depth - depth, plot.depth).inset(plot.width * rand.uniform(0.03, 0.25), 0))
        plot = plot.band(0, plot.depth - depth - 1)
    large = plot.depth > 42
    sport = rand.pick(
        {pitch: 4 * (plot.depth > 17), courts: 1 if large else 5, athletics: 3.5 * large, diamond: 1.2 * large}
    )
    sport(scene, scene.somewhere(plot, 72, 38) if sport is courts else plot)
    if rand.chance(0.5):
        for corner in plot.corners():
            furniture.street_light(scene, Plot(*corner, 1, 1, rand.angle()), 8 + plot.depth * 0.15)


def pool(scene: Scene, plot: Plot) -> None:
    """A pool that fills the plot, with a deck around it."""
    rand, terrain, plot = scene.rand, scene.terrain, plot.lengthwise()
    deck = plot.inset(-rand.uniform(0.4, 3), -rand.uniform(0.4, 2.2))
    z = terrain.level(deck.inset(-1), 1)
    water = finishes.water(rand, "swimming pool")
    if plot.width < 7 and rand.chance(0.2):
        tub = plot.part(0, 0, plot.depth + 1, plot.depth + 1)
        scene.drum(tub, z - 0.3, z + 1.3, water)
        return
    tiles = finishes.paving(rand, scene.theme, "paved yard")
    terrain.paint(deck, tiles._replace(colour=vary(rand, (218, 208, 190), 0.06)) if rand.chance(0.6) else tiles)
    shape = rand.pick({"box": 5, "L": 1, "oval": 1, "free": 2.2})
    if shape == "free":
        for lobe in plot.columns(plot.depth * 0.6):
            size = plot.depth * rand.uniform(0.7, 1.05)
            terrain.paint(plot, water, lobe.part(0, rand.around(plot.depth * 0.15), size * 1.2, size).oval())
    elif shape == "L":
        for arm in (plot.band(0, plot.depth * 0.6), plot.slice(0, plot.width * 0.4)):
            terrain.paint(plot, water, arm.corners())
    else:
        if plot.width > 20:
            water = water._replace(cell=(500, 2.2), line=(0, 0.25), line_colour=scale(water.colour, 0.6))
        terrain.paint(plot, water, plot.oval(28, rand.uniform(2, 4)) if shape == "oval" else ())
    for spot in scene.scatter(deck, deck.area / 90, ["paved yard"]):
        rand.choice([furniture.parasol, furniture.bench])(scene, spot)
