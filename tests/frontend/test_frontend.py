import kaldi_native_fbank
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from voxkin.audio.augmentation import Augmentation, at_speed, augment, telephone_call
from voxkin.audio.reading import read_audio
from voxkin.audio.signal import Audio
from voxkin.frontend.cepstra import Spectrum, static_features
from voxkin.frontend.frames import Spectral
from voxkin.frontend.inputs import WIDEBAND
from voxkin.frontend.speech import Speech
from voxkin.frontend.voicing import VadSettings, Voicing
from voxkin.kernels.sequences import with_deltas
from voxkin.mixtures.training import MixtureSettings, in_memory
from voxkin.training.front_ends import train_feature_mapping
from voxkin.training.systems import plp, vq_map

LIFTER = 1 + 11 * np.sin(np.pi * np.arange(1, 13) / 22)  # a scale, which normalisation would undo


def htk(shared, name, **settings):
    """Our static features and HCopy's vectors, for the same samples in 16-bit units."""
    audio = read_audio(shared / "formats/htk/test.wav")
    spectrum = Spectrum(
        **{"bands": 23, "preemphasis": 0, "remove_dc": False, "floor_db": 200} | settings
    )
    ours = static_features(Audio(audio.samples * 32768, audio.rate), spectrum)
    theirs = np.fromfile(shared / f"formats/htk/test.wav.{name}", ">f4", offset=12)
    return ours, theirs.reshape(ours.shape[1], -1)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("fea_htk.1", {}),
        ("fea_htk.4", {"preemphasis": 0.97}),
        ("plp_htk.1", {"features": "plp", "lpc_order": 12}),
    ],
)
def test_cepstra_and_their_deltas_are_htks(shared, name, settings):
    ours, theirs = htk(shared, name, **settings)
    stack = with_deltas(ours[1:] * LIFTER[:, None], 2, 2).T
    assert_allclose(stack, np.delete(theirs, [12, 25, 38], axis=1), atol=0.002)


def test_energy_and_filter_banks_are_htks(shared):
    ours, theirs = htk(shared, "fea_htk.2")
    assert_allclose(ours[0], theirs[:, 12], atol=1e-4)
    ours, theirs = htk(shared, "fbank_htk.1", features="fbank")
    assert_allclose(ours[1:].T, theirs, atol=1e-3)


def test_a_networks_filter_banks_are_kaldis(clips):
    audio, options = read_audio(clips["cori-1"]), kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins, options.mel_opts.high_freq = 0, 80, 7600
    kaldi = kaldi_native_fbank.OnlineFbank(options)
    kaldi.accept_waveform(16000, audio.samples[16000:32000] * 32768)
    theirs = [kaldi.get_frame(t) for t in range(kaldi.num_frames_ready)]
    spectrum = Spectrum("fbank", bands=80, low_hz=20, high_hz=7600, window="povey", floor_db=200)
    ours = static_features(Audio(audio.samples[16000:32000] * 32768, 16000), spectrum)
    assert_allclose(ours[1:].T, theirs, atol=0.01)


@pytest.mark.parametrize(("rate", "pitch"), [(8000, 85), (8000, 310), (16000, 140)])
def test_voicing_is_periodicity_and_not_loudness(rate, pitch):
    times = np.arange(rate) / rate
    voice = sum(np.cos(2 * np.pi * pitch * n * times) / n for n in range(2, 10)) * 0.02
    louder_noise = np.random.default_rng(0).normal(0, 0.2, rate)
    voicing = Voicing.of(Audio(np.concatenate([louder_noise, voice]).astype(np.float32), rate))
    speech = voicing.speech(VadSettings())
    assert speech[105:].all()
    assert not speech[:85].any()
    assert_allclose(voicing.pitch[105:195], pitch, rtol=0.02)


@pytest.mark.parametrize(("paper", "dims"), [(vq_map, 36), (plp, 47)])
def test_the_papers_features_ignore_gain_offset_and_padding(clips, paper, dims):
    audio, frontend = read_audio(clips["john-1"]), Spectral(paper.front_end(WIDEBAND))
    frames = frontend(Speech(audio, 16000))
    assert frames.shape[1] == dims
    assert_allclose([frames.mean(axis=0), frames.std(axis=0) - 1], 0, atol=1e-3)
    padded = Audio(np.pad(audio.samples, 12345) / 64, audio.rate)
    assert_allclose(frontend(Speech(padded, 16000)), frames, atol=0.02)
    shifted = frontend(Speech(Audio(audio.samples + np.float32(0.2), audio.rate), 16000))
    assert abs(len(shifted) - len(frames)) < 10


def test_feature_mapping_finds_the_channel_and_removes_it():
    random = np.random.default_rng(0)
    centres = random.normal(0, 6, (4, 3))

    def through(offset):
        return (
            centres[random.integers(4, size=4000)] + random.normal(offset, 1, (4000, 3))
        ).astype("f")

    shards = {"f/dull": in_memory(through(-0.7)), "f/bright": in_memory(through(0.7))}
    mapping = train_feature_mapping(shards, MixtureSettings(components=4))
    dull, bright = through(-0.7), through(0.7)
    assert [mapping.likeliest(dull), mapping.likeliest(bright)] == ["f/dull", "f/bright"]
    assert mapping.likeliest(dull, "bright") == "f/bright"
    assert_allclose((mapping(dull) - dull).mean(), 0.7, atol=0.15)
    assert_allclose((mapping(bright) - bright).mean(), -0.7, atol=0.15)


@pytest.mark.parametrize("effect", Augmentation.__struct_fields__)
def test_each_effect_changes_the_sound_repeatably_and_keeps_the_speech(clips, effect):
    audio = read_audio(clips["cori-1"]).at(8000)
    off = dict.fromkeys(Augmentation.__struct_fields__, 0) | {"line": effect == "odd_line"}
    plain, altered, again = (
        augment(audio, Augmentation(**off | {effect: chance}), np.random.default_rng(1)).samples
        for chance in (0, 1, 1)
    )
    assert_array_equal(altered, again)
    assert (
        0.2
        < abs(signal.correlate(plain, altered)).max()
        / np.sqrt((plain @ plain) * (altered @ altered))
        < 0.99999
    )


def test_speed_moves_the_pitch_and_calls_are_narrow(clips):
    audio = read_audio(clips["john-1"])
    voicings = [Voicing.of(at_speed(audio, speed, 8000)) for speed in (1, 1.1)]
    slow, fast = (np.median(each.pitch[each.voiced(VadSettings())]) for each in voicings)
    assert fast / slow == pytest.approx(1.1, abs=0.03)
    assert telephone_call(audio, np.random.default_rng(0)).rate == 8000
