"""The trials that the built-in model is calibrated on: many populations, in many conditions.

Development speakers give targets across sessions. They, and the real populations, also give
impostors who share a simulated room, background, microphone or line.
"""

import os
from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

import voxkin
from voxkin import parallel
from voxkin.arrays import Array
from voxkin.audio.augmentation import Augmentation, at_speed, augment, convolve, mix, telephone_call
from voxkin.audio.music import music
from voxkin.audio.reading import read_audio
from voxkin.audio.signal import Audio
from voxkin.backend.evidence import Evidence
from voxkin.backend.pairs import Pairs
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND, kind_of
from voxkin.model.gallery import Gallery
from voxkin.training.calibration_trials import scored_trials, take_excerpts
from voxkin.training.network.excerpts import read_rooms
from voxkin.training.scan import scan_corpus

SPEECH = Path(
    os.environ.get("VOXKIN_SHARED", Path(__file__).resolve().parents[2] / "shared"), "speech"
)
POPULATIONS = "phrase", "emotion", "children", "arabic", "mandarin", "words"
_CONDITIONS = {WIDEBAND: 100, TELEPHONE: 70}
_DEVICES = {
    WIDEBAND: Augmentation(reverberation=0.1, babble=0, line=0.4, noise=0.5, codec=0.1),
    TELEPHONE: Augmentation(reverberation=0.1, babble=0, line=0.9, codec=0.5),
}
_PEOPLE, _SECONDS = 10, (2.5, 25)  # in each simulated condition; the lengths of their excerpts


class Group(NamedTuple):
    """The trials of one population in one condition, and of one pair of bands."""

    source: str  # "dev", "simulated" or a real population
    bands: str
    evidence: Evidence
    labels: Array
    speakers: Array  # (trials, 2), as places among the development speakers; −1 for others


def development(data: Path) -> list[voxkin.Utterance]:
    """Each development session as it was recorded, and over a line that training never met."""
    genders = {each.speaker: each.gender for each in voxkin.read_corpus(SPEECH / "dev")}
    return [
        voxkin.Utterance(voxkin.Recording(str(path)), *path.parts[-3:-1], genders[path.parts[-3]])
        for path in sorted(data.glob("*/long/*/*/enroll.wav"))
    ]


def gather(model: voxkin.Model, data: Path, store) -> tuple[voxkin.Model, list[Group]]:
    """The model with the mean conditions of the development data, and all the trials."""
    dev = scan_corpus(development(data), None, store, features=False, skip_bad=False)

    def plain():
        excerpts = take_excerpts(model, dev)
        centered = replace(model, mean_conditions=(means := excerpts.mean_conditions))
        found = {bands: scored_trials(centered, excerpts, bands) for bands in excerpts.pairs}
        return means, [Group("dev", b, t.evidence, t.labels, t.speakers) for b, t in found.items()]

    kind = tuple[dict[str, Array], list[Group]]
    means, groups = store.tree(("dev", model.identity, dev), kind, plain)
    model = replace(model, mean_conditions=means)
    wide = [each for each in dev if each.kind is WIDEBAND]
    jobs = [partial(_real, name) for name in POPULATIONS]
    jobs += [
        partial(_simulated, wide, kind, n)
        for kind, count in _CONDITIONS.items()
        for n in range(count)
    ]

    def kept(job) -> list[Group]:
        return store.tree((model.identity, dev, job.args), list[Group], partial(job, model))

    return model, groups + [group for found in parallel.each(kept, jobs) for group in found]


def scored(
    model: voxkin.Model, source: str, sides, pairs: Pairs, labels, speakers=None
) -> list[Group]:
    """The usable trials between two lists of voiceprints, by their pair of bands."""
    scores = Gallery(model, sides[0]).score(sides[1], pairs)
    speakers = np.full((len(labels), 2), -1) if speakers is None else speakers
    return [
        Group(source, bands, scores.evidence.where(at), labels[at], speakers[at])
        for bands, at in scores.by_bands().items()
        if 0 < labels[at].mean() < 1
    ]


def _real(name: str, model: voxkin.Model) -> list[Group]:
    """A population as it was recorded, through two shared lines, and from one band to the other."""
    trials, folder = voxkin.read_trials(SPEECH / f"populations/{name}.txt"), SPEECH / "populations"
    sides = [
        [read_audio(folder / it) for it in names]
        for names in (trials.enroll_names, trials.test_names)
    ]
    wide = [list(map(model.voiceprint, side)) for side in sides]
    lines = [
        [
            [model.voiceprint(telephone_call(it, np.random.default_rng(seed))) for it in side]
            for side in sides
        ]
        for seed in ([POPULATIONS.index(name), line] for line in range(2))
    ]
    pairings = wide, *lines, (wide[0], lines[0][1]), (lines[1][0], wide[1])
    pairs = Pairs(trials.enroll, trials.test)
    return [group for each in pairings for group in scored(model, name, each, pairs, trials.labels)]


def _simulated(dev, kind, number: int, model: voxkin.Model) -> list[Group]:
    people, heard = in_one_condition(dev, kind, number)
    kinds = set(map(kind_of, heard))  # a narrow microphone may pass for a telephone
    voiceprints = [model.voiceprint(each, against=kinds) for each in heard]
    pairs = Pairs(*np.nonzero(~np.eye(len(voiceprints), dtype=bool)))
    speakers = np.repeat(people, 2)[np.column_stack(pairs)]
    return scored(model, "simulated", [voiceprints] * 2, pairs, np.equal(*speakers.T), speakers)


def in_one_condition(dev, kind, number: int) -> tuple[Array, list[Audio]]:
    """Some people of one gender, and two sessions of each in turn, all in one condition."""
    random, sessions = np.random.default_rng([kind.rate, number]), defaultdict(list)
    everyone = sorted({each.speaker for each in dev})
    for each in dev:
        if each.gender == "fm"[number % 2]:
            sessions[everyone.index(each.speaker)].append(each)
    people = random.permutation([who for who, own in sessions.items() if len(own) > 1])[:_PEOPLE]
    heard = []
    for who in people:
        for chosen in random.permutation(len(sessions[who]))[:2]:
            audio = read_audio(sessions[who][chosen].recording)
            seconds = min(np.exp(random.uniform(*np.log(_SECONDS))), audio.seconds)
            start = random.uniform(0, audio.seconds - seconds)
            heard.append(_in_condition(audio.between(start, start + seconds), kind, number, random))
    return people, heard


def _in_condition(audio: Audio, kind, number: int, moment: np.random.Generator) -> Audio:
    """The number decides the condition, and `moment` which part of its background is heard."""
    random, samples = np.random.default_rng([kind.rate, number, 1]), audio.samples
    if (chance := random.random()) < 0.24:
        talkers = sorted(SPEECH.glob("train/ls*/*"))
        sound = (
            music(20 * audio.rate, audio.rate, random)
            if chance < 0.12
            else _talk(talkers[random.integers(len(talkers))])
        )
        background = np.resize(np.roll(sound, moment.integers(len(sound))), len(samples))
        samples = mix(samples, background, random.uniform(6, 18))
    if random.random() < 0.25:
        samples = convolve(samples, (rooms := training_responses())[random.integers(len(rooms))])
    speed = random.choice([0.87, 0.93, 1.08, 1.15, 1.2]) if random.random() < 0.2 else 1
    audio = augment(at_speed(Audio(samples, audio.rate), speed, kind.rate), _DEVICES[kind], random)
    if random.random() < 0.15:  # driven far harder than in training
        return Audio(
            np.tanh(audio.samples / (audio.samples.std() * random.uniform(0.8, 2.5))) / 2,
            audio.rate,
        )
    return audio


def training_rooms() -> list[Path]:
    """Three in four of the measured rooms. The rest are kept for tests."""
    return [path for n, path in enumerate(sorted(SPEECH.glob("rooms/*.flac")), 1) if n % 4]


@cache
def training_responses() -> list[Array]:
    """Those of the `training_rooms`."""
    return [room for n, room in enumerate(read_rooms(SPEECH / "rooms"), 1) if n % 4]


@cache
def _talk(path: Path) -> Array:
    return read_audio(path).samples
