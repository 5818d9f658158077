"""What is known of each recording or model that trials name."""

import math
from collections.abc import Mapping

import msgspec

from voxkin.data.fields import defused, quoted, to_gender
from voxkin.data.layouts import CORPUS_HEADINGS
from voxkin.data.tables import Table
from voxkin.data.text import at_line, write_text
from voxkin.errors import DataError
from voxkin.files import PathLike

_HEADINGS = {
    **{role: CORPUS_HEADINGS[role] for role in ("id", "path", "speaker", "gender")},
    "model": "modelid model",
    "seconds": "seconds duration durations durationseconds dur speechduration length",
}
_KEYS = ("id", "path", "model")
_FACTS = ("speaker", "gender", "seconds")


class Facts(msgspec.Struct, frozen=True):
    """What is not known is an empty string or None."""

    speaker: str = ""
    gender: str = ""
    seconds: float | None = None


def read_metadata(path: PathLike) -> dict[str, Facts]:
    """The facts of each row of a headed table, under its id and under its path."""
    table = Table(path, _HEADINGS, *((key, fact) for key in _KEYS for fact in _FACTS))
    if not table.roles:
        raise DataError(f"{path}: needs a header with path or id, and speaker, gender or seconds")
    named: dict[str, Facts] = {}
    for number, cells in table.records():
        with at_line(path, number):
            seconds = table.notation.number(cells.get("seconds", ""))
            if seconds < 0 or math.isinf(seconds):
                raise DataError(f"{seconds} is not a duration")
            gender = to_gender(cells.get("gender", ""))
            facts = Facts(
                cells.get("speaker", ""), gender, None if math.isnan(seconds) else seconds
            )
            names = [cells[key] for key in _KEYS if key in cells]
            if facts == Facts():  # a footer
                continue
            if not names:
                raise DataError("has no path or id")
            if named.get(names[0], facts) != facts:
                raise DataError(f"{names[0]!r} was listed before with other values")
            for name in names:
                named[name] = named[name.replace("\\", "/")] = facts
    if not named:
        raise DataError(f"{path}: has no rows")
    return named


def write_metadata(path: PathLike, named: Mapping[str, Facts]) -> None:
    """Write the table that `read_metadata` reads."""
    rows = (
        f"{quoted(defused(name))},{quoted(defused(it.speaker))},{it.gender},{it.seconds:.2f}\n"
        for name, it in named.items()
    )
    write_text(path, ["path,speaker,gender,seconds\n", *rows])
