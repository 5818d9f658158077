"""Many recordings at once, as a program gives them: files and arrays in any mix."""

import os
from collections.abc import Hashable, Iterable, Mapping
from numbers import Number, Real
from typing import Any

from voxkin.arrays import as_array
from voxkin.audio.signal import Given
from voxkin.audio.stream import MIN_RATE
from voxkin.data.corpus import Utterance
from voxkin.data.fields import to_gender
from voxkin.data.recording import Recording
from voxkin.errors import ArgumentError, DataError
from voxkin.files import PathLike


def as_batch(value: Any) -> list[Any] | None:
    """The recordings in a list or another iterable; None if `value` is one recording."""
    single = str, bytes, bytearray, memoryview, Mapping
    if isinstance(value, single) or not isinstance(value, Iterable) or hasattr(value, "read"):
        return None
    if hasattr(value, "__array__") and as_array(value).dtype.kind not in "OU":
        return None
    items = list(value)
    return None if any(isinstance(each, Number) for each in items) else items  # (samples, rate)


def listed(values: Any, name: str) -> list[Any]:
    """The items of an argument that must be a batch. A matrix gives its rows."""
    if getattr(values, "ndim", 0) > 1:
        return list(as_array(values))
    if (items := as_batch(values)) is None:
        raise ArgumentError(f"`{name}` takes a list, not one {type(values).__name__}")
    if not items:
        raise DataError(f"`{name}` is empty")
    return items


def as_item(source: Any, name: str, root: PathLike | None = None) -> Recording | Given:
    """Something to read and to tell repeats by. `name` is for one that has no path."""
    if isinstance(source, str | os.PathLike):
        return Recording.parse(source, root)
    return source if isinstance(source, Recording | Given) else Given(source, name, _key(source))


def labelled(
    data: Any, labels: Any = None, root: PathLike | None = None, *, optional: bool = False
) -> list[Utterance]:
    """From utterances, from rows of their fields such as (audio, speaker), or from two columns.

    If labels are `optional`, recordings alone will do.
    """
    rows = listed(data, "data")
    if labels is not None:
        if (speakers := as_array(labels)).shape != (len(rows),):
            raise DataError(f"{len(rows):,} recordings have labels of shape {speakers.shape}")
        rows = list(zip(rows, speakers, strict=True))
    elif optional and not any(map(_is_row, rows)):
        rows = [(each, "") for each in rows]
    return [_utterance(row, f"data[{n}]", root) for n, row in enumerate(rows)]


def _is_row(row: Any) -> bool:
    """Unlike (samples, rate), a row ends in a label."""
    if not isinstance(row, tuple | list) or not 2 <= len(row) <= 5:
        return isinstance(row, Utterance)
    is_rate = len(row) == 2 and isinstance(row[1], Real) and float(row[1]) >= MIN_RATE
    return not (is_rate and max(getattr(row[0], "shape", ()), default=0) >= MIN_RATE)


def _utterance(row: Any, name: str, root: PathLike | None) -> Utterance:
    if isinstance(row, Utterance):
        if isinstance(row.recording, Recording):
            return row
        row = row.recording, row.speaker, row.session, row.gender, row.channel_type
    if not _is_row(row):
        raise ArgumentError(f"{name} has no speaker. Give (recording, speaker) pairs, or labels=")
    source, *fields = row
    try:
        texts = [_label(each) for each in fields]
        texts[2:3] = [to_gender(each) if each else "" for each in texts[2:3]]
    except DataError as error:
        raise error.about(name) from None
    return Utterance(as_item(source, name, root), *texts)  # type: ignore[arg-type]


def _label(value: Any) -> str:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(value, str | int | float) or value != value:
        raise DataError(f"a label must be text or a number, not {value!r:.40}")
    return str(value)


def _key(source: Any) -> Hashable:
    """Two views of the same memory are one recording. The caller keeps that memory alive."""
    if isinstance(source, tuple | list) and len(source) == 2:
        return tuple(each if isinstance(each, Number) else _key(each) for each in source)
    if hasattr(source, "data_ptr"):
        return source.device, source.data_ptr(), source.shape, source.stride(), source.dtype
    if interface := getattr(source, "__array_interface__", None):
        return tuple(interface[each] for each in ("data", "shape", "strides", "typestr"))
    return id(source)
