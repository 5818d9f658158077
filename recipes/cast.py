"""The people that simulated stores are filled from, as enrolments and tests in each band."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from populations import POPULATIONS, SPEECH, development, in_one_condition

import voxkin
from voxkin import parallel
from voxkin.audio.augmentation import telephone_call
from voxkin.audio.reading import read_audio
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND, InputKind
from voxkin.model.voiceprint import Voiceprint
from voxkin.store.packing import pack, unpack

_CONDITIONS, _STRANGERS = 40, 600  # in each band
_DEV_TESTS = "test0.wav", "test1.wav"  # of each session


class Heard(NamedTuple):
    """One recording."""

    group: str  # a population, a development list, a simulated condition or "crowd"
    enrolled: bool  # or else it is a test
    person: str
    session: str
    gender: str  # or whatever else keeps the list's trials apart
    voiceprint: Voiceprint

    @property
    def family(self) -> str:
        """Groups of one family have the same people."""
        name = self.group.split()[0]
        return {"emotion": "phrase", "simulated": "dev"}.get(name, name)


def cast(model: voxkin.Model, data: Path, cache) -> list[Heard]:
    """All the usable recordings. Each real population is also heard over a line that it shares."""
    dev = [each for each in development(data) if "wide" in Path(each.recording.path).parts]
    jobs = []
    for kind in WIDEBAND, TELEPHONE:
        jobs += [partial(f, name, kind) for f in (population, _in_excerpts) for name in POPULATIONS]
        jobs += [partial(development_list, str(data), length, kind) for length in ("long", "short")]
        jobs += [partial(_simulated, dev, kind, number) for number in range(_CONDITIONS)]
        jobs += [partial(_crowd, kind)]

    def kept(job) -> list[Heard]:
        return cache.tree(
            (job.func.__name__, model.identity, job.args), list[Heard], partial(job, model)
        )

    found = (each for part in parallel.each(kept, jobs) for each in part)
    return [each for each in found if not model.rules.why_unusable(each.voiceprint)]


def _heard(model: voxkin.Model, audio, group: str, enrolled: bool, *labels: str) -> Heard:
    voiceprint = model.voiceprint(audio)
    if enrolled:
        voiceprint = unpack(pack(voiceprint, coarse=model.coarse_voiceprints)).voiceprint
    return Heard(group, enrolled, *labels, voiceprint)


def _listed(path: Path):
    """Each file's side, and its gender as the first enrolment that it meets."""
    trials = voxkin.read_trials(path)
    met = np.zeros((len(trials.enroll_names), len(trials.test_names)), int)
    met[trials.enroll, trials.test] = 1
    related = met @ met.T @ met
    for name, first in zip(trials.enroll_names, (related @ met.T > 0).argmax(1), strict=True):
        yield Path(name), True, str(first)
    for name, first in zip(trials.test_names, (related > 0).argmax(0), strict=True):
        yield Path(name), False, str(first)


def population(name: str, kind: InputKind, model: voxkin.Model) -> list[Heard]:
    """A real one, as it was recorded or over one line."""
    return [
        _heard(model, audio, name, enrolled, path.parent.name, path.stem, gender)
        for path, audio, enrolled, gender in _recordings(name, kind)
    ]


def _in_excerpts(name: str, kind: InputKind, model: voxkin.Model) -> list[Heard]:
    """Shorter, as streams meet them. Parts of the enrolments are tests too, so some words agree."""
    random, found = np.random.default_rng(POPULATIONS.index(name)), []
    for path, audio, is_enrollment, gender in _recordings(name, kind):
        for enrolled in {is_enrollment, False}:
            longest = audio.seconds if is_enrollment else min(audio.seconds, 5)
            seconds = np.exp(random.uniform(np.log(min(2 + enrolled, longest)), np.log(longest)))
            labels = f"{name} excerpts", enrolled, path.parent.name, path.stem, gender
            found.append(_heard(model, audio.between(0, seconds), *labels))
    return found


def _recordings(name: str, kind: InputKind):
    for path, enrolled, gender in _listed(SPEECH / f"populations/{name}.txt"):
        audio = read_audio(SPEECH / "populations" / path)
        if kind is TELEPHONE:
            audio = telephone_call(audio, np.random.default_rng([POPULATIONS.index(name), 0]))
        yield path, audio, enrolled, gender


def development_list(data: str, length: str, kind: InputKind, model: voxkin.Model) -> list[Heard]:
    """Its enrolments, and two tests from each session."""
    folder = Path(data, "wide" if kind is WIDEBAND else "phone")
    return [
        _heard(model, folder / path, f"dev {length}", enrolled, *path.parts[1:3], gender)
        for path, enrolled, gender in _listed(folder / f"{length}.txt")
        if enrolled or path.name in _DEV_TESTS
    ]


def _simulated(dev, kind: InputKind, number: int, model: voxkin.Model) -> list[Heard]:
    people, heard = in_one_condition(dev, kind, number)
    group = f"simulated {kind} {number}"
    return [
        _heard(model, audio, group, n % 2 == 0, str(people[n // 2]), str(n % 2), "")
        for n, audio in enumerate(heard)
    ]


def _crowd(kind: InputKind, model: voxkin.Model) -> list[Heard]:
    """Strangers to fill a store with. They are never tested."""
    random, found = np.random.default_rng(kind.rate), []
    people = voxkin.read_corpus(SPEECH / "crowd/crowd.csv")
    for n in random.permutation(len(people))[:_STRANGERS]:
        audio = read_audio(people[n].recording)
        audio = telephone_call(audio, random) if kind is TELEPHONE else audio
        found.append(_heard(model, audio, "crowd", True, people[n].speaker, "", ""))
    return found
