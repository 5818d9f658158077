"""What single cells mean, in the spellings that people use."""

import math
import re
from functools import lru_cache

from voxkin.errors import DataError

LABELS = {
    **dict.fromkeys(["1", "+1", "target", "tgt", "tar", "true", "yes", "same", "genuine"], True),
    **dict.fromkeys(["0", "-1", "nontarget", "non-target", "non_target", "non", "imp"], False),
    **dict.fromkeys(["impostor", "imposter", "false", "no", "different"], False),
}
GENDERS = {"f": "f", "female": "f", "woman": "f", "w": "f", "m": "m", "male": "m", "man": "m"}

_ABSENT = {"", "-", "?", "na", "n/a", "#n/a", "null", "none", "--undefined--"}
# A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe is first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def to_number(cell: str) -> float:
    """A number with a decimal point or comma; NaN for the marks of an absent value."""
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        if cell.lower() in _ABSENT:
            return math.nan
        raise DataError(f"{cell[:80]!r} is not a number") from None


def is_number(cell: str) -> bool:
    """Whether `to_number` takes the cell."""
    try:
        to_number(cell)
    except DataError:
        return False
    return True


@lru_cache(64)
def to_label(cell: str) -> bool:
    """Whether the cell marks a target trial."""
    label = LABELS.get(re.sub(r"[.,]0+$", "", cell.lower()))
    if label is None:
        raise DataError(f"{cell[:80]!r} is not a label: use target or nontarget, 1 or 0")
    return label


def to_gender(cell: str) -> str:
    """The letter f or m, or nothing where the cell says neither."""
    return GENDERS.get(cell.lower(), "")


def quoted(name: str) -> str:
    """A name as a cell that is read back whole."""
    return '"' + name.replace('"', '""') + '"'


def defused(name: str) -> str:
    """A name that a spreadsheet shows as text."""
    return "'" + name if _FORMULA.match(name) else name


def restored(cell: str) -> str:
    """The inverse of `defused`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
