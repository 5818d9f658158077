import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxkin.errors import DataError
from voxkin.evaluation.fusion import fuse, fuse_scores, split_folds

ENROLL = np.arange(120) % 12
A, B = np.random.default_rng(0).normal(size=(2, 120)).round(4)


def write(path, scores, order=range(120)):
    path.write_text("".join(f"e{ENROLL[i]:02} t{i} {scores[i]:.4f}\n" for i in order))
    return path


@given(st.lists(st.integers(1, 40), min_size=3, max_size=30), st.integers(0, 99))
def test_folds_keep_speakers_whole_and_are_balanced(counts, seed):
    speakers = np.repeat(np.arange(len(counts)), counts)
    folds = split_folds(speakers, seed)
    assert len(set(zip(speakers, folds, strict=True))) == len(counts)
    assert np.abs(np.bincount(folds, minlength=3) - sum(counts) / 3).max() <= max(counts)


def test_each_score_is_normalised_by_the_other_folds():
    folds = split_folds(ENROLL)
    expected = [
        np.mean([(s[i] - s[folds != fold].mean()) / s[folds != fold].std() for s in (A, B)])
        for i, fold in enumerate(folds)
    ]
    np.testing.assert_allclose(fuse_scores([("a", A), ("b", B)], ENROLL), expected)
    assert (folds != split_folds(ENROLL, seed=1)).any()


def test_files_are_matched_by_name_whatever_their_order_and_scale(tmp_path):
    backwards = write(tmp_path / "a", A, range(119, -1, -1))
    trials, scores = fuse([backwards, write(tmp_path / "b", 10 * B + 3)])
    assert trials.test_names[trials.test[0]] == "t119"
    np.testing.assert_allclose(scores[::-1], fuse_scores([("a", A), ("b", B)], ENROLL), atol=1e-5)


def test_metadata_splits_the_folds_by_speaker(tmp_path):
    metadata = tmp_path / "metadata.csv"
    metadata.write_text("path,speaker\n" + "".join(f"e{n:02},s{n // 2}\n" for n in range(12)))
    _, scores = fuse([write(tmp_path / "a", A), write(tmp_path / "b", B)], metadata=metadata)
    np.testing.assert_allclose(scores, fuse_scores([("a", A), ("b", B)], ENROLL // 2), atol=1e-5)


def test_what_cannot_be_fused_is_refused(tmp_path):
    good = write(tmp_path / "a", A)
    with pytest.raises(DataError, match="two score files"):
        fuse([good])
    with pytest.raises(DataError, match="flat: too many scores are equal"):
        fuse([good, write(tmp_path / "flat", np.full(120, 0.1))])
    with pytest.raises(DataError, match=r"huge: .* not a finite"):
        fuse([good, write(tmp_path / "huge", np.r_[np.inf, B[1:]])])
    with pytest.raises(DataError, match="short"):
        fuse([good, write(tmp_path / "short", B, range(119))])
    with pytest.raises(DataError, match="3 enrolled speakers"):
        fuse_scores([("a", A), ("b", B)], ENROLL % 2)
