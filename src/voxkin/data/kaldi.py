"""Kaldi's data directories. Their pipes are read as descriptions, and never run."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

import msgspec

from voxkin.data.fields import to_number
from voxkin.data.recording import Recording, find, parse_channel
from voxkin.data.text import at_line, lines, problem
from voxkin.errors import DataError

SCRIPTS = ("wav.scp", "feats.scp", "xvector.scp", "ivector.scp")

_SPH2PIPE = re.compile(r"(?:-f \w+ |-[pua] |-c (?P<channel>\w+) |-t (?P<times>[\d.]*:[\d.]*) )*")


def read_pairs(path: Path) -> dict[str, tuple[int, str]]:
    """The line number and the rest of the line for each first word."""
    pairs: dict[str, tuple[int, str]] = {}
    for number, line in lines(path):
        key, *rest = line.split(maxsplit=1)
        if not rest:
            raise problem(path, number, f"{key[:80]!r} has nothing after it")
        if pairs.setdefault(key, (number, rest[0]))[1] != rest[0]:
            raise problem(path, number, f"{key!r} has another value on line {pairs[key][0]}")
    return pairs


def read_map(path: Path) -> dict[str, str]:
    """A file such as `utt2spk`; empty if there is none."""
    return {key: value for key, (_, value) in read_pairs(path).items()} if path.exists() else {}


def read_script(path: Path, roots: Sequence[Path]) -> dict[str, tuple[Recording, str]]:
    """The recording and the session of each utterance of an `.scp`, cut by any `segments`."""
    roots = [*roots, Path(), path.absolute().parent.parent.parent]  # recipes run above data/train
    whole = {}
    for name, (number, value) in read_pairs(path).items():
        with at_line(path, number):
            whole[name] = _piped(value, roots) if value.endswith("|") else find(value, roots)
    segments = path.with_name("segments")
    cuts = read_pairs(segments) if segments.exists() else {}
    if path.name != "wav.scp" or not cuts:  # features are cut already
        return {n: (each, cuts[n][1].split()[0] if n in cuts else n) for n, each in whole.items()}
    utterances = {}
    for name, (number, value) in cuts.items():
        with at_line(segments, number):
            session, *cut = value.split()
            if session not in whole:
                raise DataError(f"the recording {session!r} is not in {path.name}")
            utterances[name] = _segment(whole[session], cut), session
    return utterances


def _segment(recording: Recording, cut: list[str]) -> Recording:
    if len(cut) not in (2, 3):
        raise DataError("expected `utterance recording start end`")
    if len(cut) == 3:
        if not re.fullmatch("[0-9]{1,2}", cut[2]):
            raise DataError(f"{cut[2]!r} is not a channel number")
        recording = msgspec.structs.replace(recording, channel=int(cut[2]))  # Kaldi counts from 0
    start, end = map(to_number, cut[:2])
    origin = recording.start
    return recording.between(origin + start, recording.end if end == -1 else origin + end)


def _piped(command: str, roots: Sequence[Path]) -> Recording:
    try:
        program, *options, file = shlex.split(command[:-1][:10_000])
    except ValueError:
        program, options, file = "", [], ""
    tool, flags = Path(program).name, "".join(f"{option} " for option in options)
    if tool == "cat" and not options:
        return find(file, roots)
    if tool == "flac" and re.fullmatch(r"(-[cds]+ )+", flags):
        return find(file, roots)
    if tool != "sph2pipe" or not (given := _SPH2PIPE.fullmatch(flags)):
        raise DataError("commands are never run, and this is no plain sph2pipe; name the file")
    start, _, end = (given["times"] or "").partition(":")
    channel = parse_channel(given["channel"]) if given["channel"] else None
    recording = Recording(find(file, roots).path, channel)
    return recording.between(to_number(start or "0"), to_number(end) if end else None)
