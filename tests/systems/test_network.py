"""Training our own network. Only CI must have PyTorch."""

import os
import sys

import numpy as np
import pytest
import soundfile
from scipy import signal

import voxkin
from voxkin.audio.augmentation import at_speed
from voxkin.audio.signal import Audio
from voxkin.frontend.cepstra import static_features
from voxkin.training.network.excerpts import read_rooms
from voxkin.training.network.pitch import formant_restoring
from voxkin.training.systems.xvector import Xvector

QUICK = {"calibrate": False, "telephone_band": False, "max_segments": 50, "cohort_size": 12}


@pytest.fixture(scope="module")
def torch():
    return __import__("torch") if os.environ.get("CI") else pytest.importorskip("torch")


@pytest.fixture
def train(synthetic_corpus, tmp_path):
    def run(cache="cache", progress=None, **settings):
        run = voxkin.Run(threads=1, cache=tmp_path / cache, progress=progress)
        speakers = voxkin.read_corpus(synthetic_corpus)[:20]
        return voxkin.train(speakers, "xvector", settings=QUICK | settings, run=run)

    return run


def network_of(model):
    return model.bands[-1].subsystems["xvector"].vector_scorer.embedder


class TrainedError(Exception):
    """Carries the weights out, since exporting them takes longer than these few steps."""


def test_it_learns_and_an_interrupted_run_ends_the_same(torch, train, monkeypatch, caplog):
    def stop(network, _):
        raise TrainedError(torch.cat([each.ravel() for each in network.state_dict().values()]))

    def interrupt(stage, done, _):
        if (stage, done) == ("Training the network", 2):
            raise KeyboardInterrupt

    monkeypatch.setattr("voxkin.training.network.loop.as_onnx", stop)
    caplog.set_level("DEBUG", "voxkin.training.network.loop")
    with pytest.raises(TrainedError) as whole:
        train("whole", epochs=3)
    with pytest.raises(KeyboardInterrupt):
        train(epochs=3, progress=interrupt)
    with pytest.raises(TrainedError) as resumed:
        train(epochs=3)
    rounds, _, accuracies = zip(*(r.args for r in caplog.records if "Round" in r.msg), strict=True)
    assert rounds == (1, 2, 3) * 2
    assert accuracies[2] > 15  # percent; chance is about 3
    assert torch.equal(whole.value.args[0], resumed.value.args[0])


def test_fine_tuning_starts_from_the_built_in_network(torch, train, clips, tmp_path):
    from voxkin.training.network.architecture import SpeakerNetwork
    from voxkin.training.network.graph import load_weights

    train(start="builtin", epochs=1).save(tmp_path / "tuned")
    tuned, builtin = map(network_of, (voxkin.Model.load(tmp_path / "tuned"), voxkin.Model.load()))
    frames = voxkin.features(clips["john-1"], tmp_path / "tuned")
    assert 0.6 < tuned(frames) @ builtin(frames) < 0.9999
    assert os.path.dirname(voxkin.__file__).encode() not in tuned.graph.tobytes()  # noqa: PTH120
    load_weights(network := SpeakerNetwork(frames.shape[1]), tuned.graph)
    expected = network.eval()(torch.tensor(frames)[None])[0].detach().numpy()
    np.testing.assert_allclose(tuned(frames), expected / np.linalg.norm(expected), atol=1e-4)


def test_another_kind_of_network_cannot_be_fine_tuned(
    torch, train, synthetic_corpus, network, tmp_path
):
    settings = QUICK | {"network": network}
    voxkin.train(voxkin.read_corpus(synthetic_corpus)[:12], "neural", settings=settings).save(
        tmp_path / "other"
    )
    with pytest.raises(voxkin.VoxkinError, match="not one that the xvector system trained"):
        train(start=str(tmp_path / "other"))


def test_without_torch_the_error_names_the_extra(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "voxkin.training.network.loop", None)
    with pytest.raises(voxkin.VoxkinError, match=r"voxkin\[torch\]"):
        train()
    with pytest.raises(voxkin.VoxkinError, match="must name the network"):
        train(epochs=0)


@pytest.mark.parametrize("hertz", [110, 210])
@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_a_change_of_pitch_leaves_the_formants(hertz, factor):
    def vowel(pitch):
        phases = np.outer(np.arange(1, 7900 // pitch) * pitch, np.arange(8000)) * np.pi / 8000
        samples = np.cos(phases).sum(axis=0)
        for formant in 600, 1500, 2600, 3600:
            poles = 0.975 * np.exp(np.array([1j, -1j]) * np.pi * formant / 8000)
            samples = signal.lfilter([1], np.poly(poles), samples)
        return Audio((samples / abs(samples).max()).astype(np.float32), 16000)

    spectrum = Xvector().frontend.spectrum
    played, wanted = (
        static_features(each, spectrum)[1:, 10:40].mean(axis=1)
        for each in (at_speed(vowel(hertz), factor, 16000), vowel(hertz * factor))
    )
    restored = formant_restoring(spectrum, factor) @ played
    assert np.std(restored - wanted) < 0.6 * np.std(played - wanted)


def test_rooms_start_at_their_peak(tmp_path):
    with pytest.raises(voxkin.VoxkinError, match="no impulse responses"):
        read_rooms(tmp_path)
    soundfile.write(tmp_path / "room.wav", np.pad([0.5, 0, 0.25], 3000), 16000)
    (room,) = read_rooms(tmp_path)
    assert (room.argmax(), room @ room) == (16, pytest.approx(1))
