import io
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr

from voxkin.audio.bandwidth import is_wideband
from voxkin.audio.reading import read_audio
from voxkin.audio.signal import Audio
from voxkin.errors import AudioError

RATE, LENGTH = 16000, 160000


@pytest.fixture(scope="module")
def voices(shared):
    folders = sorted((shared / "speech/dev").glob("ls*"))[:4]
    return [soundfile.read(min(folder.glob("*.opus")), LENGTH)[0] for folder in folders]


def hiss(level, length=LENGTH):
    return np.random.default_rng(0).normal(0, level, length)


def in_room(voice, seed):
    response = np.random.default_rng(seed).normal(0, 0.04, 8000) * np.logspace(0, -3, 8000)
    response[40 * seed] = 1
    return np.fft.irfft(np.fft.rfft(voice) * np.fft.rfft(response, len(voice)))


def saved(samples, rate, format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples.clip(-1, 1), rate, subtype, format=format)
    return read_audio(io.BytesIO(file.getvalue()))


STEREO = {
    "identical": lambda x: (x, x),
    "panned": lambda x: (0.1 * x + hiss(3e-4), x),
    "inverted": lambda x: (x, -x),
    "delayed": lambda x: (x, np.roll(x, 400)),
    "room": lambda x: (in_room(x, 1), in_room(x, 2)),
    "muffled": lambda x: (x, np.convolve(x, np.hanning(7) / 3, "same")),
    "silent": lambda x: (0 * x, x),
    "hiss": lambda x: (hiss(0.1), x),
}
CALLS = {
    "at once": lambda x, y: (x, y),
    "turns": lambda x, y: (np.r_[x, 0 * y], np.r_[0 * x, 0.2 * y]),
    "echo": lambda x, y: (np.r_[x, 0.25 * np.roll(y, 900)], np.r_[0.25 * x, y]),
    "late": lambda x, y: (np.r_[x, x, x, 0.1 * y[:40000]], np.r_[x / 9, x / 9, x / 9, y[:40000]]),
}


@pytest.mark.parametrize("kind", STEREO)
def test_ordinary_stereo_gives_the_voice(voices, kind):
    for voice in voices:
        sides = STEREO[kind](voice)
        samples = read_audio((np.stack(sides), RATE)).samples
        usable = sides[1:] if kind in ("panned", "silent", "hiss") else sides
        assert any(np.allclose(samples, side, atol=1e-6) for side in usable)


@pytest.mark.parametrize("kind", CALLS)
def test_a_call_needs_a_channel(voices, kind):
    for first, second in pairwise(voices):
        call = np.stack(CALLS[kind](first, second))
        with pytest.raises(AudioError, match=r"two people.*channel=0.*:A"):
            read_audio((call, RATE))
        assert np.allclose(read_audio((call, RATE), channel=1).samples, call[1], atol=1e-6)


def test_someone_who_speaks_after_the_first_piece_is_noticed(voices):
    call = np.zeros((2, 40 * LENGTH), np.float32)
    call[0, :-LENGTH], call[1, -LENGTH:] = np.tile(voices[0], 39), voices[1]
    with pytest.raises(AudioError, match="two people"):
        read_audio((call, RATE))


def test_wideband_speech_whatever_its_gain_offset_or_padding(voices):
    for voice in voices:
        padded = np.pad(voice, 10 * LENGTH)
        for samples in voice, voice * 1e-4, voice + 0.3, padded, voice + hiss(voice.std() / 10):
            assert is_wideband(Audio(samples.astype(np.float32), RATE))
        assert is_wideband(saved(voice, RATE).at(44100))


UPSAMPLED = {
    "16 kHz": lambda x: saved(soxr.resample(x, 8000, 16000), 16000),
    "quiet": lambda x: saved(soxr.resample(x, 8000, 44100) / 30, 44100),
    "clipped": lambda x: saved(soxr.resample(x, 8000, 48000) / np.abs(x).max() * 2, 48000),
    "MP3": lambda x: saved(soxr.resample(x, 8000, 16000), 16000, "MP3"),
    "Opus": lambda x: saved(soxr.resample(x, 8000, 16000), 16000, "OGG", "OPUS"),
    "held": lambda x: saved(np.repeat(x, 6), 48000),
    "linear": lambda x: saved(np.interp(np.arange(0, len(x), 0.5), np.arange(len(x)), x), 16000),
}


@pytest.mark.parametrize("kind", UPSAMPLED)
def test_a_call_saved_at_a_higher_rate_is_narrowband(voices, kind):
    for voice in voices:
        assert not is_wideband(UPSAMPLED[kind](soxr.resample(voice[: 5 * RATE], RATE, 8000)))


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(RATE), np.ones(RATE)])
def test_silence_is_not_wideband(samples):
    assert not is_wideband(Audio(samples.astype(np.float32), RATE))
