"""The columns that say which part of a file a row means: a side, and a time range.

If one were passed over, a row would take in other people's speech. So a column that may be one is
understood, or else refused by name.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from voxkin.data.fields import to_seconds
from voxkin.data.recording import Recording, is_side, parse_channel
from voxkin.data.tables import Table
from voxkin.errors import DataError

_TIME = re.compile(
    r"(?:seg|segment|utt|utterance|clip|turn|time|t)?"
    r"(?:(?P<start>start|begin|beg|onset)|(?P<end>end|stop)|(?P<offset>offset)"
    r"|(?P<duration>duration|dur|length|len|seconds))"
    r"(?:time|offset)?(?:in)?(?:s|secs?|seconds|ms|msecs?|milliseconds)?"
)
_MILLISECONDS = re.compile(r"(ms|msecs?|milliseconds)$")
# These are matched to a heading's words. Most may mean something else, or count frames or samples.
_ANY_BOUNDARY = re.compile(
    r"\b(start|begin|onset|offset)|\b(beg|end|stop|finish|from|to|until)\b"
    r"|^(t ?[012be]|[tx] ?(min|max|beg|end|start))$|^(end|stop)(frame|sample|time)"
)
_ANY_LENGTH = re.compile(r"\b(dur|len|(num|n) (frames|samples)$)")
_ANY_RANGE = re.compile(r"(time ?)?(times?|timestamps?|range|span|interval)")
_ANY_SIDE = re.compile(r"\b(side|channel|chan|chnl|ch|track)\b")
_TEST_SIDE = re.compile(
    r"((test|segment|seg|probe|audio) )?(side|channel|chan|chnl|ch)( id| no| number)?"
)
_RANGE = re.compile(r"\d[\d:.]* ?[-–] ?\d[\d:.]*")
_LATEST = 1e9  # telephone numbers and Unix times are larger
_ROUNDING = 0.11  # seconds


class Extents:
    """Reads the side and the time range of each row of a headed table."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.columns = _time_columns(table)
        self._in_milliseconds = {
            role
            for role, column in self.columns.items()
            if _MILLISECONDS.search(table.words(column))
        }
        open_ended = self.columns.keys() == {"start"}
        for column in table.unread(self.columns.values()):
            if _may_be_time(table, column, lengths=open_ended):
                raise table.refusal(
                    column,
                    "may give a time range; call it start, end or duration if it does so in "
                    "seconds, and otherwise remove it",
                )

    def apply(self, recording: Recording, row: Sequence[str]) -> Recording:
        """The part of the recording that the row means."""
        if (column := self._table.roles.get("side")) is not None and row[column]:
            if recording.channel not in (None, side := parse_channel(row[column])):
                raise DataError(f"the side {row[column]!r} contradicts the one in the name")
            recording = msgspec.structs.replace(recording, channel=side)
        start, end = self._seconds("start", row), self._seconds("end", row)
        ranged = recording.start or recording.end is not None
        if start is None and end is None:
            return recording if ranged else self._with_length(recording, row)
        start, end = start or 0.0, None if end == -1 else end
        if (duration := self._seconds("duration", row)) is not None:
            if end is None:
                end = round(start + duration, 9)
            elif abs(end - start - duration) > _ROUNDING and end > duration + _ROUNDING:
                raise DataError(  # it is the length neither of the part nor of the whole file
                    f"{self._heading('duration')!r} is {duration:g} s, but the row runs from "
                    f"{start:g} to {end:g} s; give all of them in seconds"
                )
        part = recording.between(start, end)
        if ranged and part != recording:
            raise DataError("the time range contradicts the one in the name")
        return part

    def _with_length(self, recording: Recording, row: Sequence[str]) -> Recording:
        """A lone duration usually describes the whole file, which is checked when that is read."""
        if "duration" in self.columns and "dur" in self._heading("duration").lower():
            with suppress(DataError):  # such as "short"
                if (seconds := self._seconds("duration", row) or 0) > 0:
                    return msgspec.structs.replace(recording, seconds=seconds)
        return recording

    def _seconds(self, role: str, row: Sequence[str]) -> float | None:
        if role not in self.columns or not (cell := row[self.columns[role]]):
            return None
        try:
            value = to_seconds(cell) if ":" in cell else self._table.notation.number(cell)
        except DataError as error:
            raise error.about(f"column {self._heading(role)!r}") from None
        scaled = role in self._in_milliseconds and ":" not in cell and value != -1
        return value / 1000 if scaled else value

    def _heading(self, role: str) -> str:
        return self._table.header[self.columns[role]]


def is_boundary(table: Table, column: int) -> bool:
    """Whether the heading says start or end. An onset or an offset may be a measurement."""
    return _time_role(table, column) in ("start", "end") and "onset" not in table.words(column)


def find_side(table: Table) -> None:
    """Give the role of the side to a column such as `channel`, if it holds sides."""
    for column in table.unread():
        if not (_ANY_SIDE.search(words := table.words(column)) and table.mostly(is_side, column)):
            continue
        side = table.roles.get("side")
        if side is None and _TEST_SIDE.fullmatch(words):
            table.roles["side"] = column
        elif side is None or table.cells(column) != table.cells(side):
            raise table.refusal(
                column, "may choose a channel; put that in the name instead, as in call.wav:B"
            )


def refuse_times(table: Table) -> None:
    """For a table in which a row names two recordings, so that a time could belong to either."""
    for column in table.unread():
        if _may_be_time(table, column, lengths=False):
            raise table.refusal(
                column, "may give a time range; put that in the name instead, as in call.wav@10-25"
            )


def _time_role(table: Table, column: int) -> str | None:
    time = _TIME.fullmatch(table.words(column).replace(" ", ""))
    return time.lastgroup if time else None


def _time_columns(table: Table) -> dict[str, int]:
    roles = {column: role for column in table.unread() if (role := _time_role(table, column))}
    # An offset is a start, but after an onset it is the end.
    offset = "end" if any("onset" in table.words(column) for column in roles) else "start"
    columns: dict[str, int] = {}
    for column, role in roles.items():
        role = offset if role == "offset" else role
        first = columns.setdefault(role, column)
        matters = role != "duration" or len(set(roles.values())) == 2  # with one boundary alone
        if first != column and matters and table.cells(first) != table.cells(column):
            raise table.refusal(column, f"gives the {role}, as {table.header[first]!r} does too")
    return columns


def _may_be_time(table: Table, column: int, *, lengths: bool) -> bool:
    words = table.words(column)
    if _ANY_RANGE.fullmatch(words) and table.mostly(_RANGE.fullmatch, column):
        return True
    named = _ANY_BOUNDARY.search(words) or (lengths and _ANY_LENGTH.search(words))
    return bool(named) and table.mostly(_is_time, column)


def _is_time(cell: str) -> bool:
    with suppress(DataError):
        return to_seconds(cell.rstrip("ms ")) < _LATEST
    return False
