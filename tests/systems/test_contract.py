"""What every system promises, on synthesised speech. `test_accuracy.py` holds them to real."""

from itertools import product

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import voxkin
from voxkin import artifact
from voxkin.frontend.inputs import WIDEBAND
from voxkin.model.voiceprint import Voiceprint
from voxkin.settings import flatten
from voxkin.training.systems.registry import SYSTEMS, recipe_for

SMALL = {"components": 16, "mapping_components": 8, "dimensions": 30, "nap_rank": 10}
SMALL |= {"calibrate": False, "telephone_band": False, "shortest_segment": 6, "longest_segment": 8}
SMALL |= {"start": "builtin", "epochs": 0}  # `test_network.py` trains one
CASES = [(name, None, {}) for name in SYSTEMS if name != "embeddings"]
CASES += [
    ("cmllr-fusion", "paper", {}),
    ("vq-map", None, {"features": "plp", "normalization": "warp", "norm": "s", "top": 20}),
    ("vq-map", None, {"integer": True, "norm": "z"}),
    ("gmm-map", None, {"variances": True, "direction": "backward", "norm": "z", "pitch": True}),
    (
        "cmllr-svm",
        None,
        {"structure": "block", "stacked": "features", "adaptive_unit": "recording"},
    ),
    (
        "cmllr-svm",
        None,
        {"stacked": "mllr", "offset": False, "adaptive_rounds": 0, "components": 128},
    ),
]


@pytest.fixture(
    scope="module", params=CASES, ids=lambda case: "-".join([case[0], case[1] or "", *case[2]])
)
def trainer(request, synthetic_corpus, network, tmp_path_factory):
    system, preset, changes = request.param
    known = {name.rpartition(".")[2] for name in flatten(recipe_for(system, WIDEBAND).groups)}
    settings = {k: v for k, v in (SMALL | {"network": network}).items() if k in known} | changes
    speakers = voxkin.read_corpus(synthetic_corpus)[16:]

    def train(threads):
        run = voxkin.Run(threads=threads, cache=tmp_path_factory.mktemp("cache"))
        return voxkin.train(speakers, system, preset=preset, settings=settings, run=run)

    return train


@pytest.fixture(scope="module")
def model(trainer):
    return trainer(2)


@pytest.fixture(scope="module")
def trials(synthetic_corpus, tmp_path_factory):
    """The speakers that training leaves out, from one session to the other."""
    path = tmp_path_factory.mktemp("trials") / "trials.txt"
    held = voxkin.read_corpus(synthetic_corpus)[:16]
    pairs = sorted(
        product(held[::2], held[1::2]), key=lambda pair: pair[0].speaker != pair[1].speaker
    )
    rows = (f"{a.speaker == b.speaker:d} {a.recording}@0-9 {b.recording}@0-9" for a, b in pairs)
    path.write_text("\n".join(rows))
    return voxkin.read_trials(path)


def test_one_thread_trains_the_same_as_many(trainer, model):
    assert artifact.fingerprint(trainer(1)) == artifact.fingerprint(model)


def test_scores(model, trials, tmp_path):
    """Targets outscore impostors; a trial alone, by the saved model, equals it in a batch."""
    scores = voxkin.score(trials, model)
    assert voxkin.measure(scores, trials.labels).eer < 0.2
    model.save(tmp_path / "model")
    loaded = voxkin.Model.load(tmp_path / "model")
    for trial in 0, 40:
        alone = loaded.compare(*trials.name(trial).split())
        assert_allclose(alone.score, scores[trial], rtol=1e-3, atol=1e-3)
        assert (alone.decision, alone.llr) == ("inconclusive", None)
        assert "not calibrated" in alone.reason


def test_a_store(model, trials, tmp_path):
    """It takes a second enrolment, scores as the model does, and knows its own recordings."""
    subsystems = [subsystem for band in model.bands for subsystem in band.subsystems.values()]
    if any(each.probes_frames and each.direction != "forward" for each in subsystems):
        with pytest.raises(voxkin.VoxkinError, match="keeps no frames"):
            voxkin.Store(tmp_path / "speakers.db", model=model)
        return
    store = voxkin.Store(tmp_path / "speakers.db", model=model)
    enrolled, test = trials.name(0).split()
    parts = [enrolled.replace("@0-9", span) for span in ("@0-3", "@3-6", "@6-9")]
    store.enroll("ann", *parts[:2])
    assert store.enroll("ann", parts[2]).recordings == 3
    direct = model.compare(Voiceprint.merge(list(map(model.voiceprint, parts))), test).score
    scores = store.verify("ann", test).score, store.identify(test).ranking[0].score
    assert_allclose(scores, direct, rtol=0.02, atol=0.02)
    assert "already holds" in store.verify("ann", parts[1]).reason
    store.remove("ann")
    assert store.speakers() == []


def test_bad_audio_is_refused(model, clips, tmp_path):
    for samples in np.zeros(0), np.zeros(40_000), soundfile.read(clips["john-1"], 12_000)[0]:
        result = model.compare(clips["john-1"], (samples, 16000))
        assert (result.decision, result.score) == ("inconclusive", None)
    (tmp_path / "bad.wav").write_bytes(b"RIFF" + bytes(60))
    with pytest.raises(voxkin.VoxkinError, match=r"bad\.wav"):
        model.compare(clips["john-1"], tmp_path / "bad.wav")
