"""The built-in model's answers, on the synthetic clips and on sounds that are not speech."""

import io
import json
from itertools import combinations, product

import av
import numpy as np
import pytest
import soundfile
import sounds
import soxr
from scipy import signal

import voxkin
from voxkin.backend.pairs import Pairs
from voxkin.model.gallery import Gallery
from voxkin.model.rules import DecisionRules
from voxkin.model.stream import MAX_SPEECH_SECONDS

RULES = DecisionRules()
VOICES = "john", "cori", "ljspeech"


@pytest.fixture(scope="module")
def speech(clips):
    return {name: soundfile.read(path, dtype="float32")[0] for name, path in clips.items()}


@pytest.mark.parametrize(("first", "second"), list(product(VOICES, VOICES)))
def test_the_examples(cli, clips, first, second):
    code, out, _ = cli("compare", clips[f"{first}-1"], clips[f"{second}-2"], "--json")
    result = json.loads(out)
    assert (code, result["decision"]) == ((0, "accept") if first == second else (1, "reject"))
    assert (result["llr"] >= result["threshold"]) == (first == second)
    assert 5 < result["test_seconds"] < 9


def test_paths_files_and_arrays_agree(clips, speech):
    expected = voxkin.compare(clips["john-1"], clips["john-2"]).llr
    with open(clips["john-2"], "rb") as file:  # noqa: PTH123
        assert voxkin.compare((speech["john-1"], 16000), file).llr == expected
    assert not voxkin.compare(clips["john-1"], (np.zeros(9000), 8000))


@pytest.mark.parametrize("other", ["john-2", "cori-2"])
def test_gain_offset_padding_and_stereo_change_nothing(clips, speech, other):
    x, expected = speech[other], voxkin.compare(clips["john-1"], clips[other])
    hiss = np.random.default_rng(0).normal(0, 1e-5, 80_000)
    for changed in (
        x * 0.003,
        x * 30,
        x + 0.3,
        np.pad(x, 160_007),
        np.concatenate([hiss, x, hiss]),
        np.stack([x, -x]),
        np.stack([0 * x, x]),
    ):
        result = voxkin.compare(clips["john-1"], (changed, 16000))
        assert result.decision == expected.decision
        assert result.llr == pytest.approx(expected.llr, abs=0.5)


def encoded(samples, rate, kind):
    file = io.BytesIO()
    if kind in ("m4a", "OPUS"):
        with av.open(file, "w", "ipod" if kind == "m4a" else "ogg") as container:
            coded_rate = rate if kind == "m4a" or rate != 44100 else 48000  # Opus has no 44.1 kHz
            stream = container.add_stream(
                "aac" if kind == "m4a" else "libopus", coded_rate, layout="mono"
            )
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.rate = rate
            container.mux([*stream.encode(frame), *stream.encode()])
    else:
        soundfile.write(file, samples, rate, format=kind)
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "NIST", "MP3", "OPUS", "m4a"])
@pytest.mark.parametrize("rate", [16000, 44100, 48000])
def test_every_format_and_rate_decides_alike(clips, speech, kind, rate):
    file = encoded(soxr.resample(speech["cori-2"] * 0.8, 16000, rate), rate, kind)
    decisions = [voxkin.compare(clips[name], file).decision for name in ("cori-1", "john-1")]
    assert decisions == ["accept", "reject"]


@pytest.mark.parametrize(("low", "high"), [(400, 2800), (350, 6000), (50, 3400), (50, 7000)])
def test_a_shared_line_does_not_make_two_people_one(corpus, low, high):
    def heard(utterance):
        samples, rate = soundfile.read(utterance.recording.path)[0], 8000 * (1 + (high > 4000))
        thin = signal.oaconvolve(samples, signal.firwin(401, [low, high], pass_zero=False, fs=16e3))
        thin = np.tanh(thin / thin.std() / 2) if low > 50 else thin  # the thin ones distort too
        return model.voiceprint((soxr.resample(thin, 16000, rate), rate))

    model = voxkin.Model.load()
    people = {each.speaker: each for each in voxkin.read_corpus(corpus)}.values()
    genders = ([heard(each) for each in people if each.gender == gender] for gender in "fm")
    decisions = [model.compare(*pair) for group in genders for pair in combinations(group, 2)]
    assert np.mean(list(map(bool, decisions))) <= 0.01
    assert low != 400 or any("shared" in (each.reason or "") for each in decisions)


def test_the_same_words_are_noticed_in_another_voice(speech):
    model = voxkin.Model.load()
    gallery = Gallery(model, [model.voiceprint((speech["john-1"], 16000))])
    sources = (speech["john-1"], 17500), (speech["john-2"], 16000), (speech["cori-1"], 16000)
    words = gallery.score(list(map(model.voiceprint, sources)), Pairs.all(1, 3)).evidence.agreement[
        :, 1
    ]
    assert words[0] > 0.4 > 0.2 > max(words[1:])


def test_a_call_saved_at_any_rate_is_a_call(clips, speech):
    model, call = voxkin.Model.load(), soxr.resample(speech["john-2"], 16000, 8000)
    saved = soxr.resample(call, 8000, 44100), 44100
    assert (model.voiceprint(saved).kind, model.voiceprint(clips["john-2"]).kind) == (
        "8000",
        "16000",
    )
    assert model.compare(clips["john-1"], saved).llr > 3
    assert model.compare(clips["cori-1"], saved).decision == "reject"


@pytest.mark.parametrize("family", sounds.FAMILIES)
def test_other_sounds_are_not_even_themselves(family):
    sound = sounds.draw(family, 7)
    assert voxkin.compare(sound, sound).reason == "the enrolment has no speech"


def test_under_a_second_is_inconclusive(cli, clips, speech, tmp_path):
    soundfile.write(tmp_path / "short.wav", np.pad(speech["john-1"][8000:23900], 40_000), 16000)
    code, out, _ = cli("compare", tmp_path / "short.wav", tmp_path / "short.wav")
    assert (code, out.split()[0]) == (3, "inconclusive:")
    assert "short.wav has" in out


def test_a_two_channel_call_needs_a_side(cli, clips, speech, tmp_path):
    sides = np.pad(speech["john-2"], (0, 140_000)), np.pad(speech["cori-2"], (140_000, 0))
    soundfile.write(tmp_path / "call.wav", np.stack([x[:250_000] for x in sides], axis=1), 16000)
    code, _, error = cli("compare", clips["john-1"], tmp_path / "call.wav")
    assert (code, "--channel" in error) == (2, True)
    assert cli("compare", clips["john-1"], tmp_path / "call.wav", "--channel", "A")[0] == 0
    assert cli("compare", clips["john-1"], f"{tmp_path}/call.wav:B")[0] == 1


def test_a_ratio_at_its_bound_reads_at_least(cli, clips):
    assert "at least 3,000 times" in cli("compare", clips["john-1"], clips["john-1"])[1]
    assert "at least" not in cli("compare", clips["john-1"], clips["john-2"])[1]


def test_people_who_share_a_studio_and_a_text_are_kept_apart(shared):
    trials = voxkin.read_trials(shared / "speech/populations/phrase.txt")
    ratios = voxkin.score(trials, root=shared / "speech/populations")
    accepted = ratios >= voxkin.Model.load().calibrations["16000/16000"].threshold(0.01)
    assert accepted[~trials.labels].mean() < 0.01
    assert accepted[trials.labels].mean() > 0.25


def test_the_rate_moves_the_threshold_as_far_as_the_data_goes(clips):
    def at(rate):
        return voxkin.compare(clips["john-1"], clips["john-2"], false_accept_rate=rate)

    assert at(0.1).threshold < at(0.01).threshold < at(0.001).threshold
    assert (at(1e-7).decision, at(1e-7).threshold) == ("inconclusive", None)
    with pytest.raises(voxkin.VoxkinError, match="fraction"):
        at(1)
    assert voxkin.compare(clips["john-1"], clips["john-1"]).llr < 10


@pytest.mark.parametrize("size", [160, 7001, 10**6])
def test_a_stream_looks_at_fixed_points_and_ends_as_the_batch(clips, speech, size):
    model, samples = voxkin.Model.load(), speech["john-2"]
    stream = voxkin.Stream(model, model.voiceprint(clips["john-1"]), 16000)
    assert stream.decision.decision == "inconclusive"
    for start in range(0, len(samples), size):
        stream.feed(samples[start : start + size])
    early = stream.decision
    assert early.threshold == model.calibrations["16000/16000"].threshold(
        0.01 * RULES.checkpoint_share
    )
    assert (early.decision, round(early.test_seconds)) in (("accept", 3), ("accept", 6))
    assert stream.finish() == model.compare(clips["john-1"], clips["john-2"])


def test_a_stream_stops_at_its_limit(clips, speech):
    model = voxkin.Model.load()
    stream = voxkin.Stream(model, model.voiceprint(clips["john-1"]), 16000)
    decisions = [stream.feed(speech["cori-1"]).decision for _ in range(12)]
    assert stream.finished
    assert stream.speech_seconds == pytest.approx(MAX_SPEECH_SECONDS, abs=0.6)
    assert (decisions[0], decisions[-1]) == ("inconclusive", "reject")
