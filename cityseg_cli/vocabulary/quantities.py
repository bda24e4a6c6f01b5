"""Numbers with their units and comparisons, as in "taller than 30 ft" or "between 5 and 10 m away from"."""

import math
import re
from dataclasses import dataclass

from cityseg_cli.errors import CitysegError
from cityseg_cli.vocabulary.conditions import Measure, Range

_METRES = {
    "m|meters?|metres?": 1.0,
    "cm|centimeters?|centimetres?": 0.01,
    "mm|millimeters?|millimetres?": 0.001,
    "km|kilometers?|kilometres?": 1000.0,
    "ft|feet|foot|'": 0.3048,
    "inch|inches": 0.0254,
    "yds?|yards?": 0.9144,
}
_SQUARE_METRES = {
    **{rf"(?:sq\.?|square) ?(?:{name})|(?:{name})(?:\^?2| squared?| sq)": size**2 for name, size in _METRES.items()},
    "ha|hectares?": 1e4,
    "acres?": 4046.8564224,
}
_DEGREES, _PER_CENT = "°|º|deg|degs|degrees?", "%|per ?cent"
_UNIT = "|".join([*_SQUARE_METRES, *sorted(_METRES, key=len, reverse=True), _DEGREES, _PER_CENT])
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_NUMBERS = {
    **{word: n for n, word in enumerate(f"{_SMALL} seventeen eighteen nineteen twenty".split())},
    **{"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "a hundred": 100, "one hundred": 100, "half a": 0.5},
}
_THOUSANDS = r"[1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d+)?(?!\d)"
_NUMBER = rf"{_THOUSANDS}|\d+(?:[.,]\d+)?|\.\d+|(?:{'|'.join(reversed(_NUMBERS))})\b"

# The words that say what is measured. Those of `Measure.DISTANCE` need "from", "of" or "to" after the number.
_NAMES = {
    Measure.HEIGHT: "height|heights|taller|higher|tall|high",
    Measure.LENGTH: "length|longer|long",
    Measure.AREA: "area|footprint|crown area|surface area|covering",
    Measure.SLOPE: "slope|slopes|pitch|tilt|gradient|incline|inclination|angle|steepness|sloping|sloped|pitched|tilted"
    "|inclined|steeper|flatter|shallower|steep",
    Measure.DISTANCE: "distance|closer|nearer|further|farther|away",
}
_MORE = "taller|higher|longer|larger|bigger|greater|steeper|further|farther|more"
_LESS = "lower|shorter|smaller|flatter|shallower|closer|nearer|less"
_OVER = (
    rf"(?:{_MORE}) than(?: or equal to)?|over|above|exceeding|exceeds?|in excess of|at least|min(?:imum)?|beyond|>=?|≥"
)
_UNDER = rf"(?:{_LESS}) than(?: or equal to)?|under|below|up to|at most|max(?:imum)?|within|<=?|≤"
_ANY_NAME = "|".join([*_NAMES.values(), "size|measuring"])
_QUANTITY = re.compile(
    rf"(?:(?:(?:with|of|having|have|has|whose|at) )?(?:an? |the )?(?:{_ANY_NAME})(?: of| is| at| by)? ?)?"
    r"(?:of )?(?P<no>not? )?"
    rf"(?:(?P<over>{_OVER})|(?P<under>{_UNDER})|between|from)? ?(?:an? (?:{_ANY_NAME}|radius) of )?"
    rf"(?P<first>{_NUMBER})(?:[ -]?(?P<first_unit>{_UNIT})(?![a-z0-9]))?"
    rf"(?: ?(?:and|to|-) ?(?P<second>{_NUMBER})[ -]?(?P<unit>{_UNIT})(?![a-z0-9]))?"
    r"(?: ?(?:tall|high|long)\b)?"
    rf"(?: ?(?:(?P<up>\+|(?:or|and) (?:{_MORE}|over|above|up)\b)|(?P<down>(?:or|and) (?:{_LESS}|under|below)\b))"
    r"(?! than| ?\d))?"
    rf"(?: ?(?:in |of )?(?:{_ANY_NAME})\b(?! than| (?:of|over|above|under|below) \d| ?[<>]))?"
    r"(?P<ground> (?:above|over|off) (?:the )?ground(?: level)?\b)?"
    r"(?P<of> (?:from|of|to|around)\b)?"
)


@dataclass(frozen=True)
class Quantity:
    range: Range
    named: bool  # whether its words say what is measured. If not, metres are taken for a height.
    end: int  # in the text


def read_quantity(text: str, start: int) -> Quantity | None:
    """The comparison that begins here, if there is one. The text is in lower case, with single spaces."""
    found = _QUANTITY.match(text, start)
    if not found or (found["no"] and not (found["over"] or found["under"])):
        return None
    words, unit = found[0].strip(), found["unit"] or found["first_unit"]
    compared = found["over"] or found["under"] or found["second"] or found["up"] or found["down"]
    if not unit:
        if compared and not text[found.end() :].strip():
            raise CitysegError(f"'{words}' needs a unit, such as m, ft, m2, ha, degrees or %.")
        return None
    first, kind = _converted(found["first"], found["first_unit"] or unit)
    second, second_kind = _converted(found["second"], unit) if found["second"] else (first, kind)
    said = {measure for measure, names in _NAMES.items() if re.search(rf"\b(?:{names})\b", words)}
    said |= {measure for measure, part in ((Measure.HEIGHT, "ground"), (Measure.DISTANCE, "of")) if found[part]}
    fitting = {Measure.HEIGHT, Measure.LENGTH, Measure.DISTANCE} if kind is Measure.HEIGHT else {kind}
    if kind is not Measure.HEIGHT and found["over"] == "higher than":
        said.discard(Measure.HEIGHT)  # "a slope higher than 10%"
    if not said <= fitting and re.match(r"(?:pitch|slopes?|area)\b", words):
        return None  # it is the noun
    in_metres = kind is Measure.HEIGHT and not said and re.search("larger|bigger|size|within", words)
    if len(said) > 1 or not said <= fitting or kind != second_kind or in_metres:
        raise CitysegError(
            f"The unit in '{words}' does not say what to measure. Write, for example, 'taller than 10 m', "
            "'larger than 200 m2', 'steeper than 30 degrees' or 'within 5 m of a road'."
        )
    measure = next(iter(said), kind)
    if not compared:
        raise CitysegError(f"Nothing measures exactly '{words}'. Say 'over' or 'under', or give a range.")
    if measure is Measure.DISTANCE and not found["of"]:
        raise CitysegError(f"'{words}' needs something to measure from, as in 'within 5 m of a road'.")
    if found["second"]:
        low, high = sorted((first, second))
    else:
        low, high = (first, math.inf) if bool(found["over"] or found["up"]) != bool(found["no"]) else (0, first)
    if low == high or (found["second"] and (found["up"] or found["down"])):
        raise CitysegError(f"Nothing can be '{words}'. Correct the numbers.")
    return Quantity(Range(measure, low, high), bool(said) or kind is not Measure.HEIGHT, found.end())


def _converted(number: str, unit: str) -> tuple[float, Measure]:
    """In metres, for which the measure is HEIGHT, square metres or degrees."""
    digits = re.sub("[, ]", "" if re.fullmatch(_THOUSANDS, number) else ".", number)
    value = _NUMBERS[number] if number in _NUMBERS else float(digits)
    for sizes, measure in ((_SQUARE_METRES, Measure.AREA), (_METRES, Measure.HEIGHT)):
        for names, size in sizes.items():
            if re.fullmatch(names, unit):
                return value * size, measure
    return value if re.fullmatch(_DEGREES, unit) else math.degrees(math.atan(value / 100)), Measure.SLOPE
