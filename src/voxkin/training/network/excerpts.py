"""The network's training examples: short excerpts of speech, each augmented afresh."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.artifact import fingerprint
from voxkin.audio.augmentation import Augmentation, at_speed, augment, convolve, mix, simulated_room
from voxkin.audio.music import music
from voxkin.audio.reading import read_audio
from voxkin.audio.signal import Audio
from voxkin.cache import Cache
from voxkin.data.corpus import walk
from voxkin.errors import DataError
from voxkin.files import PathLike
from voxkin.filetypes import AUDIO_SUFFIXES
from voxkin.frontend.cepstra import FRAME_RATE, static_features
from voxkin.frontend.frames import FrontEndSettings, Waveform
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND
from voxkin.outputs import note_inputs
from voxkin.settings import Fraction, Settings
from voxkin.training.network.pitch import formant_restoring, pitch_factor
from voxkin.training.scan import ScannedUtterance
from voxkin.training.training_set import TrainingSet, runs

RATE = WIDEBAND.rate
_EPOCH_SECONDS = 2.4  # of speech, for each excerpt of an epoch
_SHARD_SECONDS = 600
_LEAST_SECONDS = 1.0  # of speech in a recording
_BALANCE = 0.7  # a speaker is drawn in proportion to their seconds to this power
_SESSIONS_WEIGHT = 1.5  # only speakers with several sessions show what really changes between them
_ROOM_SAMPLES = 4096
_DIRECT_SAMPLES = 64
_EFFECTS = {"reverberation": 0.0, "babble": 0.0, "quantization": 0.05}  # those two come earlier
_WIDEBAND = Augmentation(
    **_EFFECTS, noise=0.6, distortion=0.1, line=0.25, suppression=0.12, cutoff=0.15, codec=0.04
)
_CALL = Augmentation(
    **_EFFECTS, noise=0.85, line=0.95, odd_line=0.1, suppression=0.08, cutoff=0.05, codec=0.55
)


class Surroundings(Settings, frozen=True):
    """What the network's training excerpts go through, besides microphones, noise and codecs.

    Attributes
    ----------
    voice_speeds
        Each speaker is also played at these speeds, and each speed counts as a new speaker.
    clean_share
        The share of excerpts that are not augmented.
    telephone_share
        The share of excerpts that go through a simulated telephone call.
    talker_chance
        The chance of other speakers in the background.
    music_chance
        The chance of synthetic music in the background.
    room_chance
        The chance of reverberation.
    rooms
        A folder of measured impulse responses. Without it, all rooms are simulated.
    """

    voice_speeds: tuple[Annotated[float, msgspec.Meta(ge=0.5, le=2)], ...] = (0.9, 1.1)
    clean_share: Fraction = 0.15
    telephone_share: Fraction = 0.3
    talker_chance: Fraction = 0.15
    music_chance: Fraction = 0.12
    room_chance: Fraction = 0.35
    rooms: str = ""


class Examples(NamedTuple):
    """A row for each excerpt."""

    frames: Array  # (excerpts, frames, bands) float16
    classes: Array  # a number for each speaker at each speed


class ExcerptSource:
    """Draws excerpts from a training set. The same seed gives the same ones."""

    def __init__(self, training_set: TrainingSet, settings: Surroundings) -> None:
        usable = training_set.where(lambda each: each.speech >= _LEAST_SECONDS)
        speakers = [each.utterances for each in usable.by(lambda each: each.speaker).values()]
        if len(speakers) < 2:
            raise DataError("a network needs at least two speakers with a second of speech each")
        listed = []
        for number, group in enumerate(speakers):
            seconds = sum(each.speech for each in group)
            several = len({each.session_key for each in group}) > 1
            weight = seconds ** (_BALANCE - 1) * (_SESSIONS_WEIGHT if several else 1)
            listed += [_Listed(each, number, weight * each.speech) for each in group]
        self.class_count = len(speakers) * (1 + len(settings.voice_speeds))
        self.rooms = read_rooms(settings.rooms) if settings.rooms else []
        sizes = np.array([each.utterance.speech for each in listed])
        self.excerpt_count = 1 + int(sizes.sum() / _EPOCH_SECONDS)  # in an epoch
        self._shards = runs(listed, sizes, _SHARD_SECONDS)
        self._draw = _Drawing(
            training_set.cache, training_set.frontend.settings, settings, self.rooms
        )

    def draw(self, count: int, frames: int, pitch_spread: float, *seed: int) -> Examples:
        """So many excerpts of so many frames, shard by shard."""
        weights = np.array([sum(each.weight for each in shard) for shard in self._shards])
        counts = np.random.default_rng(seed).multinomial(count, weights / weights.sum()).tolist()
        jobs = [(it, counts[n], (*seed, n)) for n, it in enumerate(self._shards) if counts[n]]
        parts = parallel.each(partial(self._draw, frames, pitch_spread), jobs)
        return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def read_rooms(folder: PathLike) -> list[Array]:
    """Each impulse response in a folder, from just before its peak and with unit energy."""
    files = [each for each in walk(Path(folder)) if each.suffix.lower() in AUDIO_SUFFIXES]
    if not files:
        raise DataError(f"{folder}: holds no impulse responses")
    note_inputs(files)
    rooms = []
    for file in files:
        samples = read_audio(file, channel=0).at(RATE).samples
        if not samples.any():
            raise DataError(f"{file}: is silent, so it is no impulse response")
        samples = samples[max(0, abs(samples).argmax() - _DIRECT_SAMPLES // 4) :][:_ROOM_SAMPLES]
        rooms.append(samples / np.linalg.norm(samples))
    return rooms


class _Listed(NamedTuple):
    utterance: ScannedUtterance
    speaker: int
    weight: float


@dataclass(frozen=True)
class _Drawing:
    """The work on one shard. Background talkers come from the same shard."""

    cache: Cache
    features: FrontEndSettings
    settings: Surroundings
    rooms: Sequence[Array]

    def __call__(
        self, size: int, pitch_spread: float, job: tuple[Sequence[_Listed], int, tuple[int, ...]]
    ) -> Examples:
        shard, count, seed = job
        random, speeds = np.random.default_rng(seed), (1, *self.settings.voice_speeds)
        speech = self._speech([each.utterance for each in shard])
        weights = np.array([each.weight for each in shard])
        length = (size + 14) * RATE // FRAME_RATE  # with room for any analysis window
        frames, classes = [], []
        for place in random.choice(len(shard), count, p=weights / weights.sum()):
            voice, pitch = random.integers(len(speeds)), pitch_factor(pitch_spread, random)
            speed = speeds[voice] * pitch
            samples = _stretch(speech[place], int(length * speed) + 8, random)
            samples = at_speed(Audio(samples, RATE), speed, RATE).samples[:length]
            audio, spectrum = (
                self._augmented(samples, speech, random).at(RATE),
                self.features.spectrum,
            )
            energies = static_features(audio, spectrum)[1:, :size]
            frames.append((formant_restoring(spectrum, pitch) @ energies).T)
            classes.append(shard[place].speaker * len(speeds) + voice)
        stacked = np.array(frames)
        stacked -= stacked.mean(axis=1, keepdims=True)
        return Examples(stacked.astype(np.float16), np.array(classes))

    def _augmented(
        self, samples: Array, others: Sequence[Array], random: np.random.Generator
    ) -> Audio:
        settings, kind = self.settings, random.random()
        if kind < settings.clean_share:
            return Audio(samples, RATE)
        if random.random() < settings.talker_chance:
            chosen = random.integers(len(others), size=random.choice([1, 1, 3]))
            talk = np.sum([_stretch(others[n], len(samples), random) for n in chosen], axis=0)
            samples = mix(samples, talk, random.uniform(9, 22))
        if random.random() < settings.music_chance:
            samples = mix(samples, music(len(samples), RATE, random), random.uniform(4, 20))
        if random.random() < settings.room_chance:
            samples = convolve(samples, self._room(random))
        if kind > 1 - settings.telephone_share:
            return augment(Audio(samples, RATE).at(TELEPHONE.rate), _CALL, random)
        return augment(Audio(samples, RATE), _WIDEBAND, random)

    def _room(self, random: np.random.Generator) -> Array:
        """A measured room, heard from nearer or farther; or a simulated one."""
        if not self.rooms or random.random() < 0.3:
            return simulated_room(RATE, random)[:_ROOM_SAMPLES]
        response: Array = self.rooms[int(random.integers(len(self.rooms)))].copy()
        response[_DIRECT_SAMPLES:] *= 10 ** random.uniform(-0.7, 0)
        return response

    def _speech(self, utterances: Sequence[ScannedUtterance]) -> list[Array]:
        """Each recording without its pauses, at a peak of 1, mapped from the cache."""

        @cache
        def decoded() -> list[Array]:
            waveform, found = Waveform(self.features), []
            for each in utterances:
                samples = np.concatenate(
                    list(map(waveform, each.analyzed(self.cache, WIDEBAND))), None
                )
                samples = samples if samples.any() else np.ones(1)
                found.append((samples / abs(samples).max()).astype(np.float16))
            return found

        key = fingerprint(("speech", utterances, self.features.detection))
        lengths = self.cache.tree((key,), list[int], lambda: list(map(len, decoded())))
        joined = self.cache.array(key, lambda: np.concatenate(decoded()))
        return np.split(joined, np.cumsum(lengths)[:-1])


def _stretch(samples: Array, length: int, random: np.random.Generator) -> Array:
    """A random stretch. A recording that is too short is repeated."""
    if len(samples) < length:
        samples = np.resize(np.roll(samples, random.integers(len(samples))), length)
    start = random.integers(len(samples) - length + 1)
    return samples[start : start + length].astype(np.float32)
