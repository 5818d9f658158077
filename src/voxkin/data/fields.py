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
_GROUPED = re.compile(
    r"(?P<whole>[-+]?[1-9]\d{0,2}(?P<mark>[,.'’\s])\d{3}(?:(?P=mark)\d{3})*)"
    r"(?:(?!(?P=mark))[.,](?P<fraction>\d*))?"
)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
# A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe is first.
# It may split a line at another separator than ours, so a cell may start within a name.
_CELL_START, _FORMULA = r"(?<![^,;\t])", r"(?='*[=+\-@\t\r])"


def to_number(cell: str) -> float:
    """A number with a decimal point or comma, its thousands grouped or not; NaN if absent."""
    plain = cell.replace("−", "-")
    try:
        return float(plain.replace(",", "."))
    except ValueError:
        if parts := _GROUPED.fullmatch(plain):
            return float(f"{parts['whole'].replace(parts['mark'], '')}.{parts['fraction'] or 0}")
        if cell.lower() in _ABSENT:
            return math.nan
        raise DataError(f"{cell[:80]!r} is not a number") from None


def to_seconds(cell: str) -> float:
    """A number, or a time such as 1:30 or 00:01:30.5."""
    if clock := _CLOCK.fullmatch(cell):
        hours, minutes, seconds = map(to_number, clock.groups("0"))
        return 3600 * hours + 60 * minutes + seconds
    return to_number(cell)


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
    return re.sub(_CELL_START + _FORMULA, "'", name)


def restored(cell: str) -> str:
    """The inverse of `defused`."""
    return re.sub(f"{_CELL_START}'{_FORMULA}", "", cell) if "'" in cell else cell
