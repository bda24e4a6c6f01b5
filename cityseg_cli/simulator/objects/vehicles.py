"""Things that move. Each stands at a plot's centre, pointing along its u."""

from collections.abc import Callable

from cityseg_cli.simulator.appearance import colours
from cityseg_cli.simulator.appearance.colours import draw, mix
from cityseg_cli.simulator.appearance.material import Material
from cityseg_cli.simulator.plot import Plot
from cityseg_cli.simulator.scene import Scene, builds


@builds("car")
def car(scene: Scene, spot: Plot, z: float | None = None) -> None:
    rand = scene.rand
    z = scene.ground(spot) if z is None else z
    paint = Material("car", draw(rand, colours.PAINTS), 0.05, 0.03, reflectance=rand.spread(0.04, 0.6))
    glass = Material("car", draw(rand, colours.GLASS), 0.1, 0.05, reflectance=0.04)
    # Length, height, and the cabin's share of the length and its offset.
    length, height, cabin_share, offset = rand.pick(
        {
            (4.6, 1.42, 0.6, -0.04): 4,
            (3.9, 1.48, 0.7, -0.12): 4,
            (4.6, 1.7, 0.7, -0.13): 3,
            (5.3, 2.1, 0.82, -0.08): 1,
            (5.4, 1.8, 0.42, 0.05): 1,
        }
    )
    length *= rand.uniform(0.92, 1.08)
    turn = rand.gauss(0, 0.03) + rand.pick({0.0: 1, 3.14: 1})
    body = spot.part(rand.around(0.2), rand.around(0.12), length, rand.uniform(1.68, 1.95), turn)
    waist = z + height * 0.62
    outline = body.oval(12, 6)
    scene.loft(outline, z - 0.1, outline, z + 0.28, glass._replace(colour=colours.DARK))
    scene.loft(outline, z + 0.28, outline, waist - 0.18, paint)
    deck = body.inset(0.2, 0.1)
    scene.loft(outline, waist - 0.18, deck.oval(12, 12), waist, paint)
    scene.sheet(deck, waist, paint)
    cabin = body.part(offset * length, 0, cabin_share * length, deck.depth)
    roof = cabin.part(-0.12, 0, cabin.width - rand.uniform(0.9, 1.35), cabin.depth - 0.36)
    scene.box(cabin, waist, z + height, paint if height > 2 else glass, glass if rand.chance(0.06) else paint, roof)


def truck(scene: Scene, spot: Plot) -> None:
    rand, z = scene.rand, scene.ground(spot)
    whole = spot.part(0, 0, rand.uniform(6.5, 16), 2.5)
    load = Material("truck", draw(rand, colours.BRIGHTS if rand.chance(0.4) else {colours.WHITE: 1}))
    scene.box(whole.inset(0.3, 0.1), z, z + 1.1, Material("truck", colours.DARK))
    scene.box(whole.slice(2.4, whole.width), z + 1.1, z + rand.uniform(2, 4), load)
    cab, top = whole.slice(0, 2.1), z + rand.uniform(2.4, 3.3)
    scene.box(cab, z + 0.5, top, Material("truck", draw(rand, colours.PAINTS)), upper=cab.inset(0.2, 0.1))


def coach(scene: Scene, spot: Plot, kind: str = "bus") -> None:
    """A bus or a railway carriage."""
    rand, z = scene.rand, scene.ground(spot)
    length, width, height = (rand.uniform(9, 13), 2.5, 3.1) if kind == "bus" else (spot.width - 0.8, 2.9, 3.9)
    body = spot.part(0, 0, length, width)
    paint, top = Material(kind, draw(rand, colours.BRIGHTS)), Material(kind, draw(rand, colours.METALS))
    scene.box(body, z + 0.2, z + height * 0.5, paint)
    scene.box(body, z + height * 0.5, z + height - 0.4, paint._replace(colour=draw(rand, colours.GLASS)))
    scene.box(body, z + height - 0.4, z + height, paint, top, body.inset(0.2, 0.35))
    scene.box(scene.somewhere(body.inset(0.6), 2.4, 1.5), z + height, z + height + 0.25, top)


def road_vehicle(scene: Scene, spot: Plot) -> None:
    shares: dict[Callable[[Scene, Plot], None], float] = {car: 14, truck: 1, coach: 0.6}
    scene.rand.pick(shares)(scene, spot)


def two_wheelers(scene: Scene, spot: Plot) -> None:
    """A row of parked bikes or motorcycles."""
    rand = scene.rand
    kind, width = rand.choice([("bike", 0.12), ("motorcycle", 0.42)])
    for place in range(rand.randint(1, 6)):
        frame = spot.part(place * 0.85, 0, width, 1.8, rand.around(0.2))
        z = scene.ground(frame)
        paint = Material(kind, draw(rand, colours.PAINTS), opacity=0.7 if kind == "bike" else 1.0)
        scene.box(frame, z, z + 0.85, paint, upper=frame.inset(0, 0.3))
        scene.beam((*frame.point(-0.3, 0.5), z + 1.05), (*frame.point(0.3, 0.5), z + 1.05), 0.08, paint)


def boat(scene: Scene, spot: Plot, z: float, length: float) -> None:
    rand = scene.rand
    paint = Material("boat", draw(rand, {colours.WHITE: 1} if rand.chance(0.6) else colours.BRIGHTS), 0.08, 0.05)
    hull, deck = spot.part(0, 0, length, 0.9 + length * 0.2), z + 0.4 + length * 0.05
    u, v = hull.width / 2, hull.depth / 2
    outline = [
        hull.point(*p) for p in ((-u, -v * 0.85), (u * 0.35, -v), (u, -0.1), (u, 0.1), (u * 0.35, v), (-u, v * 0.85))
    ]
    scene.loft(outline, z - 0.3, outline, deck, paint)
    planks = paint._replace(colour=mix(paint.colour, colours.WOOD, rand.random()))
    for corners in ((0, 1, 4, 5), (1, 2, 3, 4)):
        a, b, c, d = ((*outline[i], deck) for i in corners)
        scene.quad(a, b, c, d, planks)
    if length > 5.5:
        cabin = hull.part(-length * 0.1, 0, length * 0.38, hull.depth * 0.68)
        scene.box(cabin, deck, deck + 0.5 + length * 0.07, paint, upper=cabin.inset(0.4, 0.15))
        if rand.chance(0.35):
            scene.beam((*hull.centre, deck), (*hull.centre, deck + length * 1.2), 0.14, paint)


def aircraft(scene: Scene, spot: Plot, length: float) -> None:
    z, girth = scene.ground(spot) + 0.4 + length * 0.03, 0.5 + length * 0.09
    skin = Material("aircraft", colours.vary(scene.rand, colours.WHITE, 0.04))
    body = spot.part(0, 0, length, girth)
    scene.box(body, z, z + girth, skin, upper=body.inset(length * 0.08, girth * 0.25))
    for root, span, chord in ((0.1, 0.55, 0.18), (-0.42, 0.2, 0.09)):
        for side in (-1, 1):
            tip = side * span
            plan = (root + chord / 2, 0), (root - chord / 2, 0), (root - chord, tip), (root - chord * 0.6, tip)
            a, b, c, d = ((*body.point(u * length, v * length), z + girth * 0.6) for u, v in plan)
            scene.quad(a, b, c, d, skin)
    scene.box(body.part(-0.43 * length, 0, length * 0.12, 0.25), z + girth, z + girth + length * 0.17, skin)
