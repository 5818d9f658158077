"""Arrays and batches give what files give, one at a time."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import norm

import voxkin
from voxkin import artifact


class Tensor:
    """As PyTorch's refuses NumPy while it tracks a gradient."""

    def __init__(self, values):
        self.values, self.shape, self.ndim, self.dtype = values, values.shape, values.ndim, "float"

    def __array__(self, *_, **__):
        raise RuntimeError("Can't call numpy() on Tensor that requires grad.")

    def __iter__(self):
        return map(Tensor, self.values)

    def __len__(self):
        return len(self.values)

    def detach(self):
        return self

    cpu = detach

    def numpy(self):
        return self.values


@pytest.fixture(scope="module")
def audio(clips):
    return {name: soundfile.read(path, dtype="float32") for name, path in clips.items()}


@pytest.fixture(scope="module")
def vectors():
    random, speakers = np.random.default_rng(0), np.arange(60) // 5
    return random.normal(size=(12, 6))[speakers] + random.normal(0, 0.4, (60, 6)), speakers


def test_pairs_and_all_against_all_score_as_compare_does(audio, clips):
    john, again, cori = audio["john-1"], (Tensor(audio["john-2"][0]), 16000), clips["cori-1"]
    tests = [again, cori]
    expected = [[voxkin.compare(known, each).llr for each in tests] for known in (john, [cori])]
    assert_allclose(voxkin.score_all([john, cori], tests), expected, atol=1e-3)
    assert_allclose(voxkin.score((john, each) for each in tests), expected[0], atol=1e-3)


def test_a_recording_in_many_pairs_is_read_once(audio, monkeypatch):
    reads, voiceprint = [], voxkin.Model.voiceprint
    monkeypatch.setattr(
        voxkin.Model, "voiceprint", lambda *a, **k: reads.append(0) or voiceprint(*a, **k)
    )
    batch = np.array([audio[name][0][:48_000] for name in ("john-1", "cori-1")])
    assert voxkin.score(
        [((batch[a], 16000), (batch[b], 16000)) for a in (0, 1) for b in (0, 1)]
    ).all()
    assert len(reads) == 2


def test_a_list_is_embedded_row_by_row_and_a_bad_item_is_named(audio, clips):
    batch = [audio["john-1"], (np.full(9, np.nan), 16000), clips["cori-1"]]
    with pytest.raises(voxkin.VoxkinError, match=r"source\[1\]: has samples that are NaN"):
        voxkin.embed(batch)
    first, bad, last = voxkin.embed(batch, run=voxkin.Run(skip_bad=True))
    assert_allclose([first, last], [voxkin.embed(each) for each in batch[::2]], atol=1e-6)
    assert np.isnan(bad).all()
    assert [it.speaker for it in voxkin.group(batch[::2])] == ["speaker-1", "speaker-2"]


def test_several_known_recordings_count_as_one_enrolment(cli, clips, audio, tmp_path):
    samples, rate = audio["john-1"]
    halves = [(each, rate) for each in np.array_split(samples, 2)]
    model = voxkin.Model.load()
    merged = type(first := model.voiceprint(halves[0])).merge([first, model.voiceprint(halves[1])])
    result = voxkin.compare([*halves, halves[0]], clips["john-2"])
    assert result
    assert result.llr == pytest.approx(model.compare(merged, clips["john-2"]).llr)
    two = clips["john-1"], clips["cori-1"]
    code, printed, _ = cli("compare", *two, clips["john-2"])
    assert code == 3
    assert f"includes {two[1]}, which sounds like someone else" in printed
    assert voxkin.compare(two, clips["john-2"], people=("all", None)).llr is not None
    assert (
        "enrollment[1], which has no speech"
        in voxkin.compare([halves[0], (samples * 0, rate)], two[0]).reason
    )


def test_training_on_arrays_gives_the_model_of_their_files(synthetic_corpus, tmp_path):
    files = voxkin.read_corpus(synthetic_corpus)[:6]
    rows = [(soundfile.read(it.recording.path), it.speaker, it.session, it.gender) for it in files]
    options = {"settings": {"components": 8}, "run": voxkin.Run(cache=tmp_path)}
    models = [voxkin.train(each, "vq-map", **options) for each in (files, rows)]
    assert artifact.encode(models[0]) == artifact.encode(models[1])
    assert not list(tmp_path.glob("arrays-*"))
    with pytest.raises(voxkin.VoxkinError, match=r"data\[0\] has no speaker"):
        voxkin.train([row[0] for row in rows])
    with pytest.raises(voxkin.VoxkinError, match="go with their rate"):
        voxkin.train([(row[0][0], row[1]) for row in rows])


def test_a_matrix_with_labels_trains_a_back_end_or_a_mixture(vectors):
    matrix, speakers = vectors
    model = voxkin.train(Tensor(matrix), labels=Tensor(speakers))
    scores = voxkin.score_all(matrix, model=model)
    assert voxkin.measure(scores.ravel(), (speakers[:, None] == speakers).ravel()).eer < 0.1
    assert model.compare(matrix[0], matrix[1]).score == pytest.approx(scores[0, 1], rel=1e-4)
    mixture = voxkin.train(matrix, "gmm-map", labels=speakers, settings={"components": 2})
    same, other = voxkin.score_all([matrix[:3]], [matrix[3:5], matrix[5:7]], model=mixture)[0]
    assert same > other


@given(st.integers(0, 99), st.sampled_from([0, 3000]))
def test_the_papers_parts_follow_their_equations_wherever_the_frames_lie(seed, offset):
    frames, speech, test = offset + np.random.default_rng(seed).normal(size=(3, 200, 3))
    codebook = voxkin.train_codebook(frames, 4, iterations=100)
    nearest = cdist(frames, codebook.means).argmin(1)
    assert_allclose(codebook.means, [frames[nearest == k].mean(0) for k in range(4)], atol=1e-4)
    own = np.eye(4)[cdist(speech, codebook.means).argmin(1)]
    adapted = voxkin.adapt(codebook, Tensor(speech), relevance=12)
    expected = (own.T @ speech + 12 * codebook.means) / (own.sum(0)[:, None] + 12)
    assert_allclose(adapted.means, expected, atol=1e-4, rtol=0)
    errors = [cdist(test, it.means, "sqeuclidean").min(1) for it in (codebook, adapted)]
    assert_allclose(voxkin.score_frames(adapted, codebook, test), np.subtract(*errors), atol=1e-4)
    speaker = voxkin.adapt(background := voxkin.train_gmm(frames, 4), speech, variances=True)
    likelihoods = [
        logsumexp(norm.logpdf(test[:, None], it.means, it.variances**0.5).sum(2), 1, it.weights)
        for it in (speaker, background)
    ]
    found = voxkin.score_frames(speaker, background, test)
    assert_allclose(found, np.subtract(*likelihoods), atol=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: voxkin.compare(a, a, model=3), "`model` takes Model or path, not int"),
        (lambda a: voxkin.compare(a, a, people=1), "`people` takes pair of int"),
        (lambda a: voxkin.compare(a, np.zeros(9)), r"or \(samples, rate\), not one ndarray"),
        (lambda a: voxkin.score(5), "`trials` takes a list, not one int"),
        (lambda a: voxkin.score([a, a]), r"trials\[0\] is not a pair"),
        (lambda a: voxkin.score([(a, a)], run=2), "`run` takes Run, not int"),
        (lambda a: voxkin.score_all([]), "`enrollments` is empty"),
        (lambda a: voxkin.train(np.eye(3), [1, 2, 3]), "Give the speakers as labels="),
        (lambda a: voxkin.train(np.eye(3), labels=[1]), r"3 recordings have labels of shape"),
        (lambda a: voxkin.train(a, settings=[1]), "`settings` takes mapping, not a list of int"),
        (lambda a: voxkin.Store().verify(7, a), "`name` takes str, not int"),
        (lambda a: voxkin.Store().recalibrate(a), "`model` takes Model, not str"),
        (lambda a: voxkin.measure([1, 2], ["target", "non"]), "labels must be true and false"),
        (lambda a: voxkin.measure([1, 2], [1, 0], "sre08"), "`costs` takes Costs, not str"),
        (lambda a: voxkin.adapt(np.eye(3), np.eye(3)), "`background` takes Codebook or Diag"),
        (lambda a: voxkin.train_gmm(np.full((99, 2), np.nan)), "row 0 is NaN"),
        (lambda a: voxkin.adapt(voxkin.Codebook(np.eye(2)), np.eye(3)), "2 columns, not 3"),
    ],
)
def test_a_wrong_argument_is_named(clips, call, message):
    with pytest.raises(voxkin.VoxkinError, match=message):
        call(clips["john-1"])


def test_pytorchs_own_tensors(audio, vectors):
    torch = pytest.importorskip("torch")
    samples = torch.tensor(audio["john-1"][0][None], requires_grad=True)
    assert_array_equal(voxkin.embed((samples, 16000)), voxkin.embed(audio["john-1"]))
    codebook = voxkin.train_codebook(torch.tensor(vectors[0], dtype=torch.bfloat16), 2)
    assert_allclose(codebook.means, voxkin.train_codebook(vectors[0], 2).means, atol=0.01)


def test_results_show_as_tables_in_which_names_stay_text(clips, tmp_path):
    store = voxkin.Store(tmp_path / "people.db")
    store.enroll("<b>john", clips["john-1"])
    for result in store.identify(clips["john-2"]), (turns := store.diarize(clips["john-2"])):
        assert "<td>&lt;b&gt;john</td>" in result._repr_html_()
    assert "<td>accept</td>" in store.verify("<b>john", clips["john-2"])._repr_html_()
    assert turns.plot()._repr_png_().startswith(b"\x89PNG")
