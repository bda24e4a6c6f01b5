"""Model-written phrases. Each has the simulator's classes that it may take, and what must be true of their points."""

from truth import BUILDING, PANEL, ROOF, TREE

CAR, GRASS, ROAD = ("car",), ("grass",), ("road", "road marking", "dirt road")
PLANTS = (*TREE, "shrub", "hedge", "crop")
PARKING = ("parking lot", "rooftop parking")
HARD = ("road", "road marking", "sidewalk", "parking lot", "paved yard", "stairs")
SEALED = (*HARD, *BUILDING, "bridge", "pier", "tank", "bus shelter")
SOIL = ("bare soil", "sand", "gravel")
GROUND = (*HARD, "dirt road", "railway", "sports field", "grass", *SOIL, "rock")
VEHICLE = ("car", "truck", "bus", "train", "bike", "motorcycle", "boat", "aircraft")
FACADE = ("facade", "window", "door", "balcony")
FOOT = 0.3048
REFUSED = None


def but(kinds, *others):
    return tuple(kind for kind in kinds if kind not in others)


# These served while the code was written.
FIRST = [
    ("red roof", ROOF, lambda t: t.colour("red")),
    ("dark roofs", ROOF, lambda t: t.colour("dark")),
    ("light-coloured roofs", ROOF, lambda t: t.colour("light")),
    ("roofs that are not grey", ROOF, lambda t: ~t.colour("grey")),
    ("white or grey cars", CAR, lambda t: t.colour("white") | t.colour("grey")),
    ("red cars", CAR, lambda t: t.colour("red")),
    ("cars except black ones", CAR, lambda t: ~t.colour("black")),
    ("trees taller than 10 m", TREE, lambda t: t.height > 10),
    ("trees over 30 ft", TREE, lambda t: t.height > 30 * FOOT),
    ("trees between 5 and 10 m high", TREE, lambda t: (t.height > 5) & (t.height < 10)),
    ("trees lower than 8 metres", TREE, lambda t: t.height < 8),
    ("buildings taller than 10 m", BUILDING, lambda t: t.height > 10),
    ("buildings under 7 m high", BUILDING, lambda t: t.height < 7),
    ("buildings larger than 200 m2", BUILDING, lambda t: t.area > 200),
    ("buildings smaller than 1,000 sq ft", BUILDING, lambda t: t.area < 1000 * FOOT**2),
    ("flat roof", ROOF, lambda t: t.slope < 10),
    ("pitched roofs", ROOF, lambda t: t.slope > 10),
    ("roofs steeper than 30 degrees", ROOF, lambda t: t.slope > 30),
    ("south-facing roof", ROOF, lambda t: t.facing(180)),
    ("roofs facing east or west", ROOF, lambda t: t.facing(90) | t.facing(270)),
    ("cars on the road", CAR, lambda t: t.on(*ROAD)),
    ("cars not on the road", CAR, lambda t: ~t.on(*ROAD)),
    ("trees near buildings", TREE, lambda t: t.distance(*BUILDING) < 5),
    ("trees more than 8 m from a building", TREE, lambda t: t.distance(*BUILDING) > 8),
    ("grass within 5 m of buildings", GRASS, lambda t: t.distance(*BUILDING) < 5),
    ("cars within 3 m of trees", CAR, lambda t: t.distance(*TREE) < 3),
    ("buildings with solar panels", BUILDING, lambda t: t.has(*PANEL)),
    ("trees and buildings taller than 9 m", (*TREE, *BUILDING), lambda t: t.height > 9),
    ("car or tree", (*CAR, *TREE)),
    ("vegetation except trees", but(PLANTS, *TREE)),
    ("ground without grass", but(GROUND, "grass")),
    ("impervious surface", SEALED),
    ("green space", (*PLANTS, *GRASS)),
    ("hard landscaping", HARD),
    ("Gebäude", BUILDING),
    ("bâtiment", BUILDING),
    ("arboles", TREE),
    ("屋根", ROOF),
    ("rote Dächer", ROOF, lambda t: t.colour("red")),
    ("trees planted before 1990", REFUSED),
    ("roofs needing repair", REFUSED),
    ("trees taller than 10", REFUSED),
    ("Meer", REFUSED),
]

BATCHES = {"first": FIRST}
