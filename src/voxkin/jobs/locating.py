"""From the names in a trial list to recordings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec

from voxkin.audio.signal import Given
from voxkin.data.corpus import Utterance, read_named, walk
from voxkin.data.extents import Extents, find_side
from voxkin.data.layouts import CORPUS_HEADINGS, TRIAL_HEADINGS
from voxkin.data.recording import Recording, exists, find, parse_channel, split_side
from voxkin.data.tables import Table
from voxkin.data.text import at_line, lines, problem
from voxkin.data.trials import Trials
from voxkin.errors import DataError
from voxkin.files import PathLike
from voxkin.filetypes import AUDIO_SUFFIXES, MATRIX_SUFFIXES

type Item = Recording | Given
_IMPLIED = (".sph", ".wav", ".flac", ".m4a", ".mp3", ".ogg", ".opus")
_EXPORTED = (".npy", ".htk")  # `write_matrices` adds these to whole names: `a.wav.npy`
_HEADINGS = {
    "model": TRIAL_HEADINGS["enroll"],
    "name": f"{CORPUS_HEADINGS['path']} {CORPUS_HEADINGS['id']}",
    "side": "side",
}


@dataclass(frozen=True)
class Located:
    """The recordings of a trial list, in the order of its lists of names."""

    enrollments: Sequence[tuple[Item, ...]]
    tests: Sequence[Item]
    genders: Sequence[str] = ()  # of each enrolment: "f", "m" or ""
    channel_types: dict[Item, str] = field(default_factory=dict)  # where a list gives them


def locate(
    trials: Trials,
    *,
    root: PathLike | None = None,
    enrollments: PathLike | None = None,
    recordings: PathLike | None = None,
    features: bool = False,
) -> Located:
    """Find each name in the `recordings` list, or else under `root` (by default the list's folder).

    `enrollments` lists the recordings of each model. A name that is found nowhere gives a
    recording all the same, so that it is reported with the other missing files. `features` says
    that the model takes no audio.
    """
    home = Path(trials.source).parent
    base = home if root is None else Path(root)

    def roots(path: PathLike) -> list[Path]:  # a list's own folder, unless the root was chosen
        return [Path(path).parent, base][:: 1 if base == home else -1]

    known = read_named(recordings, roots(recordings), features=features) if recordings else {}
    finder = _Finder([base], known)
    tests = [finder.find(name).recording for name in trials.test_names]
    models = {name: [name] for name in trials.enroll_names}
    if enrollments:
        models, finder = read_enrollments(enrollments), _Finder(roots(enrollments), known)
        if absent := [name for name in trials.enroll_names if name not in models]:
            raise DataError(f"{enrollments}: lacks {len(absent)} models, such as {absent[0]!r}")
    found = {model: [finder.find(name) for name in models[model]] for model in trials.enroll_names}
    return Located(
        [tuple(dict.fromkeys(each.recording for each in group)) for group in found.values()],
        tests,
        [trials.genders.get(model) or group[0].gender for model, group in found.items()],
        {each.recording: each.channel_type for each in known.values() if each.channel_type},
    )


def read_enrollments(path: PathLike) -> dict[str, list[str]]:
    """The names of each model's recordings, from a headed table, a `.trn` or a `spk2utt`."""
    models = defaultdict(list)
    table = Table(path, _HEADINGS, ("model", "name"))
    if table.roles:
        find_side(table)
        extents = Extents(table)
        for number, row in table.rows():
            with at_line(path, number):
                if not {"model", "name"} <= (cells := table.record(row)).keys():
                    raise DataError("needs both a model and a recording")
                models[cells["model"]].append(str(extents.apply(Recording(cells["name"]), row)))
        return dict(models)
    for number, line in lines(path):
        # Spaces separate only if nothing else comes before the first of them.
        gaps = "\t,;" if re.match(r"[^ ]*[,;]|.*\t", line) else " ,;"
        words = [word.strip(' "') for word in re.findall(f'"[^"]*"|[^{gaps}]+', line)]
        if names := list(filter(None, words)):
            if len(names) == 1:
                raise problem(path, number, f"the model {names[0][:80]!r} has no recordings")
            gendered = len(names) > 2 and names[1] in ("f", "m")  # as in SRE 2008 and 2010
            models[names[0]] += names[1 + gendered :]
    return dict(models)


@dataclass
class _Finder:
    roots: Sequence[Path]
    known: dict[str, Utterance]

    def find(self, name: str) -> Utterance:
        if name in self.known:
            return self.known[name]
        stem, side = split_side(name)
        if side and (sided := self.known.get(f"{stem}-{side}") or self.known.get(f"{stem}_{side}")):
            return sided
        if (whole := self.known.get(stem)) and whole.recording.offset is not None:
            if side != "B":  # a vector has no sides, and later evaluations call them all A
                return whole
        elif whole:
            return msgspec.structs.replace(whole, recording=_on_side(whole.recording, side))
        recording = find(name, self.roots)
        if not exists(recording.path):
            if path := self._search(name):
                recording = Recording(path)
            elif stem != name and (path := self._search(stem)):
                recording = _on_side(Recording(path), side)
        return Utterance(recording, "")

    def _search(self, stem: str) -> str | None:
        """The file that an id without an extension stands for; NIST's may lie in any subfolder."""
        complete = stem.lower().endswith(AUDIO_SUFFIXES + MATRIX_SUFFIXES)
        for root in self.roots:
            for suffix in _EXPORTED if complete else _IMPLIED + _EXPORTED:
                if exists(path := f"{root / stem}{suffix}"):
                    return path
        if complete or ":" in stem:
            return None
        first, *others = self._by_stem.get(stem, [None])
        if others:
            raise DataError(
                f"{stem!r} could be {first} or {others[0]}; choose a root that holds one"
            )
        return first

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for file in (file for root in set(self.roots) if root.is_dir() for file in walk(root)):
            if file.suffix.lower() in AUDIO_SUFFIXES:
                paths[file.stem].append(str(file.absolute()))
        return {stem: sorted(set(found)) for stem, found in paths.items()}


def _on_side(recording: Recording, side: str) -> Recording:
    return msgspec.structs.replace(recording, channel=parse_channel(side)) if side else recording
