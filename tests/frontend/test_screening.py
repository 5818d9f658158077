import numpy as np
import pytest
import sounds

from voxkin.audio.reading import read_audio
from voxkin.audio.signal import Audio
from voxkin.frontend.speech import Speech


def seconds(samples, rate):
    return Speech(Audio(samples, rate), rate).seconds


@pytest.mark.parametrize("family", sounds.FAMILIES)
def test_other_sounds_hold_no_speech(family):
    heard = [seconds(*sounds.draw(family, seed)) > 0 for seed in range(1000, 1040)]
    assert sum(heard) <= (2 if family is sounds.vibrato else 0)  # it comes close to singing


def test_real_speech_passes(corpus):
    paths = sorted(corpus.parent.glob("*/*.wav"))
    assert min(seconds(read_audio(f"{path}@0-5").samples, 16000) for path in paths) > 1.5


def test_music_before_speech_is_left_out(clips):
    speech = np.tile(read_audio(clips["john-1"]).samples, 4)
    times = np.arange(60 * 16000) / 16000
    music = sounds.melody(times, 16000, np.random.default_rng(0)).astype(np.float32) * speech.std()
    mixed = seconds(np.concatenate([music, speech]), 16000)
    assert mixed == pytest.approx(seconds(speech, 16000), abs=6)
