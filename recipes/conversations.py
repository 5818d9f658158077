"""Simulated conversations: turns of 1 to 10 s at equal levels, all through one room or one line."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from populations import SPEECH

import voxkin
from voxkin.audio.augmentation import convolve, telephone_call
from voxkin.audio.reading import read_audio
from voxkin.audio.signal import Audio
from voxkin.frontend.inputs import TELEPHONE, InputKind
from voxkin.training.network.excerpts import read_rooms

RATE = 16000
type Turns = list[tuple[float, float, int]]


@cache
def voice(path: Path) -> np.ndarray:
    """A recording at a standard level."""
    samples = read_audio(path).at(RATE).samples
    return samples / (20 * samples.std())


@cache
def development() -> dict[str, list[voxkin.Utterance]]:
    """The sessions of each development speaker."""
    people = {}
    for each in voxkin.read_corpus(SPEECH / "dev"):
        people.setdefault(each.speaker, []).append(each)
    return people


def some_voices(count: int, random: np.random.Generator, gender: str = "") -> list[np.ndarray]:
    """A session each of some development speakers, from a random point on."""
    people = [own for own in development().values() if gender in ("", own[0].gender)]
    chosen = (people[n] for n in random.permutation(len(people))[:count])
    found = (voice(Path(own[random.integers(len(own))].recording.path)) for own in chosen)
    return [np.roll(each, random.integers(len(each))) for each in found]


def conversation(
    voices: Sequence[np.ndarray], seconds: float, random: np.random.Generator
) -> tuple[Audio, Turns]:
    """Everyone speaks before anyone does so again. It ends early if a voice runs out."""
    parts, turns, used, now = [], [], [0] * len(voices), 0
    while now < seconds * RATE:
        others = [n for n in range(len(voices)) if not turns or n != turns[-1][2]] or [0]
        who = len(turns) if len(turns) < len(voices) else random.choice(others)
        length = min(round(random.uniform(1, 10) * RATE), max(round(seconds * RATE) - now, RATE))
        if len(part := voices[who][used[who] : used[who] + length]) < RATE:
            break
        used[who] += length
        gap = random.normal(0, 3e-4, round(random.uniform(0, 0.4) * RATE) * (len(voices) > 1))
        parts += [part, gap]
        turns.append((now / RATE, (now + len(part)) / RATE, int(who)))
        now += len(part) + len(gap)
    return Audio(np.concatenate(parts).astype(np.float32), RATE), turns


def through(audio: Audio, kind: InputKind, random: np.random.Generator) -> Audio:
    """One line, or one of the measured rooms that the network never met."""
    if kind is TELEPHONE:
        return telephone_call(audio, random)
    room = _rooms()[random.integers(len(_rooms()))]
    return Audio(convolve(audio.samples, room[abs(room).argmax() :]), audio.rate)


@cache
def _rooms() -> list[np.ndarray]:
    return read_rooms(SPEECH / "rooms")[3::4]
