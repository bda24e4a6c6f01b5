"""Users' text in CSV files, which a spreadsheet must not run as a formula."""

import re

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel takes UTF-8 for the local code page
_FORMULA = re.compile(r"'*(\s*[-+=@]|[\t\r\n])")


def no_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def as_typed(cell: str) -> str:
    """The reverse of `no_formula`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
