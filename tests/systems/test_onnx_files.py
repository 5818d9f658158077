"""Networks from elsewhere get the input that their exporters describe."""

import kaldi_native_fbank as knf
import networks
import numpy as np
import pytest
import soundfile
import voices
from networks import node, pooled, save
from numpy.testing import assert_allclose

import voxkin
from voxkin.audio.signal import Audio
from voxkin.embedders.hub import fetch_network
from voxkin.frontend.speech import Speech
from voxkin.frontend.voicing import VadSettings
from voxkin.training.systems.neural import recipe

NOISE = np.random.default_rng(0).normal(0, 0.01, 3 * 16000)  # so that no band meets the floor
SAMPLES = (voices.speak(0, 0, 3) + NOISE).astype(np.float32)
NEMO = {
    "framework": "nemo",
    "feature_normalize_type": "per_feature",
    "window_size_ms": "20",
    "window_stride_ms": "10",
    "window_type": "hann",
}


def heard(path, samples=SAMPLES, rate=16000):
    """The network's embedding, and which frames were speech."""
    network, speech = fetch_network(path), Speech(Audio(samples, rate), rate)
    return network(network.frontend(speech)), np.flatnonzero(speech.detected(VadSettings()))


def kaldi(samples, rate, bands, kept, mel=None, **frame):
    options = knf.FbankOptions()
    for name, value in {"samp_freq": rate, "dither": 0, **frame}.items():
        setattr(options.frame_opts, name, value)
    for name, value in {"num_bins": bands, **(mel or {})}.items():
        setattr(options.mel_opts, name, value)
    bank = knf.OnlineFbank(options)
    bank.accept_waveform(rate, samples * 32768)
    frames = np.array([bank.get_frame(n) for n in kept[kept < bank.num_frames_ready]])
    return frames - frames.mean(axis=0)


def expected(frames):
    vector = np.maximum(frames @ networks.weights(frames.shape[1]), 0).mean(axis=0)
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize(
    ("metadata", "window", "rate", "bands"),
    [
        ({}, "hamming", 16000, 80),
        ({"framework": "3d-speaker", "feature_normalize_type": "global-mean"}, "povey", 16000, 80),
        ({"framework": "wespeaker", "sample_rate": "8000"}, "hamming", 8000, 40),
    ],
)
def test_filter_banks_follow_the_metadata(tmp_path, metadata, window, rate, bands):
    shapes, samples = {"feats": ["B", "T", bands]}, Audio(SAMPLES, 16000).at(rate).samples
    path = save(tmp_path / "a.onnx", None, shapes, matrix=networks.weights(bands), **metadata)
    found, kept = heard(path, samples, rate)
    assert_allclose(found, expected(kaldi(samples, rate, bands, kept, window_type=window)), 2e-3)
    assert max(band.kind.rate for band in voxkin.Model.load(path).bands) == rate


def test_nemo_gets_bands_first_with_a_length_and_gives_its_second_output(tmp_path):
    nodes = [
        node("Transpose", ["audio_signal"], ["feats"], perm=[0, 2, 1]),
        *pooled(result="mean"),
        node("Cast", ["length"], ["logits"], to=1),
        node("Add", ["mean", "logits"], ["embs"]),
    ]
    inputs = {"audio_signal": ["B", 64, "T"], "length": ["B"]}
    matrix = 100 * networks.weights(64)
    found, kept = heard(
        save(tmp_path / "a.onnx", nodes, inputs, ["logits", "embs"], matrix=matrix, **NEMO)
    )
    frame = {"window_type": "hanning", "frame_length_ms": 20, "remove_dc_offset": False}
    frames = kaldi(SAMPLES, 16000, 64, kept, {"is_librosa": True, "low_freq": 0}, **frame)
    vector = np.maximum(frames / frames.std(axis=0) @ matrix, 0).mean(axis=0) + len(frames)
    assert_allclose(found, vector / np.linalg.norm(vector), 2e-3)


@pytest.mark.parametrize("shape", [["B", "n"], ["B", 1, "n"]])
def test_a_waveform_network_gets_the_samples_of_speech(tmp_path, shape):
    nodes = [
        node("ReduceMax", ["samples"], ["high"], axes=[-1]),
        node("ReduceMin", ["samples"], ["low"], axes=[-1]),
        node("Concat", ["high", "low"], ["embedding"], axis=-1),
    ]
    found, kept = heard(save(tmp_path / "a.onnx", nodes, {"samples": shape}))
    spoken = SAMPLES.reshape(-1, 160)[kept]
    assert found[0] / found[1] == pytest.approx(spoken.max() / spoken.min())


def test_the_embedding_is_never_guessed_among_outputs(tmp_path, network):
    def two(name, first):
        nodes = [*pooled(result=first), node("Neg", [first], ["logits"])]
        return save(tmp_path / name, nodes, outputs=[first, "logits"])

    plain = heard(network)[0]
    assert_allclose(heard(two("named.onnx", "embedding"))[0], plain)
    with pytest.raises(voxkin.VoxkinError, match=r"are vector, logits\. Name the embedding"):
        heard(unclear := two("unclear.onnx", "vector"))
    assert_allclose(heard(f"{unclear}#vector")[0], plain)


def test_external_weights_go_into_the_model(tmp_path, network, clips):
    voxkin.Model.load(save(tmp_path / "a.onnx", external=True)).save(tmp_path / "a.voxkin")
    (tmp_path / "weights.bin").unlink()
    first, second = (voxkin.embed(clips["john-1"], it) for it in (tmp_path / "a.voxkin", network))
    assert_allclose(first, second)
    with pytest.raises(voxkin.VoxkinError, match=r"a\.onnx: not a whole ONNX network"):
        voxkin.Model.load(tmp_path / "a.onnx")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_rate": "44100"}, "sample_rate is '44100'"),
        ({"framework": "other"}, "framework is 'other'"),
        ({"window_type": "blackman"}, "cannot make its filter banks"),
        ({"inputs": {"feats": [1, 200, 80]}}, "for any length"),
        ({"inputs": {"feats": ["B", "T", 80], "pitch": ["B"]}}, "its input 'pitch'"),
        ({"outputs": ["active"]}, "a vector for each frame"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(tmp_path, options, message):
    with pytest.raises(voxkin.VoxkinError, match=rf"a\.onnx: .*{message}"):
        voxkin.Model.load(save(tmp_path / "a.onnx", **options))


def test_any_network_gives_raw_cosines_until_it_is_calibrated(cli, network, synthetic_corpus):
    a, b, *_ = paths = sorted(synthetic_corpus.parent.glob("*/*.wav"))
    code, printed, _ = cli("compare", a, b, "--model", network)
    vectors = voxkin.embed([a, b], network)
    assert (code, f"raw score {vectors[0] @ vectors[1]:.4f}") == (3, printed.splitlines()[1])
    people = [(soundfile.read(each, 4 * 16000), each.parent.name) for each in paths[:20]]
    assert voxkin.compare(a, b, model=voxkin.calibrate(people, network)[0]).llr is not None


def test_changed_settings_alone_override_a_networks_own(tmp_path):
    path = save(tmp_path / "a.onnx", framework="3d-speaker")
    chosen = recipe(None).changed({"network": path, "low_hz": 60}).subsystems["neural"]
    spectrum = chosen.fit_embedder(None).frontend.settings.spectrum
    assert (spectrum.window, spectrum.low_hz) == ("povey", 60)
