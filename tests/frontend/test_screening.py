import numpy as np
import pytest
import sounds

import voxkin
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


@pytest.mark.parametrize(
    "name",
    [
        "formats/audio/123_1pcle_shn.sph",  # so clean that its periods repeat exactly
        "speech/populations/children/1404/test0.opus",
        "speech/populations/emotion/1001/test2.opus",
    ],
)
def test_speech_whose_pitch_says_little_is_found(shared, name):
    audio = read_audio(shared / name).at(16000)
    once = seconds(audio.samples, 16000)
    assert once > 1.25
    assert seconds(np.tile(audio.samples, 5), 16000) == pytest.approx(5 * once, rel=0.2)


@pytest.mark.parametrize(
    ("hertz", "count", "decibels"), [(50, 1, 6), (60, 30, 6), (100, 8, 10), (49.8, 10, 20)]
)
def test_loud_hum_hides_neither_speech_nor_the_speaker(corpus, hertz, count, decibels):
    def humming(samples):
        drift = 0.03 * np.sin(np.arange(len(samples)) / 16000 / 3)
        hum = sounds.harmonics(hertz + drift, 16000, count)
        return (samples + hum * samples.std() / hum.std() * 10 ** (decibels / 20)) / 4, 16000

    model = voxkin.Model.load()
    folders = sorted(each for each in corpus.parent.iterdir() if each.is_dir())
    one, other = (read_audio(min(folder.iterdir())).samples for folder in folders[:2])
    halves = np.array_split(one, 2)
    assert model.voiceprint(humming(one)).seconds == pytest.approx(seconds(one, 16000), rel=0.05)
    assert model.compare((halves[0], 16000), humming(halves[1]))
    assert model.compare(humming(one), humming(other)).decision == "reject"


def test_faint_hum_is_left_in_so_that_scores_stay(clips):
    samples = read_audio(clips["john-1"]).samples
    hum = sounds.harmonics(np.full(len(samples), 50.0), 16000) * samples.std() / 2
    mixed = (samples + hum).astype(np.float32)
    assert np.array_equal(Speech(Audio(mixed, 16000), 16000).audio.samples, mixed)


@pytest.mark.parametrize("seed", [1058, 1414])
def test_what_is_left_of_hum_is_not_speech(seed):
    assert seconds(*sounds.draw(sounds.hum, seed)) == 0
