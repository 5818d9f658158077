import numpy as np
import pytest
from msgspec.structs import astuple

from voxkin.errors import SettingsError
from voxkin.evaluation import bootstrap
from voxkin.evaluation.bootstrap import paired_change
from voxkin.evaluation.metrics import measure


def intervals(scores, *trials, **options):
    return bootstrap.resample([scores], *trials, **options)[0].intervals


def corpus(speakers=30, trials=3000, seed=0):
    """Scores in which some speakers are harder than others, on either side."""
    rng = np.random.default_rng(seed)
    enroll, test = rng.integers(speakers, size=(2, trials))
    test[: trials // 4] = enroll[: trials // 4]
    labels = enroll == test
    goats, lambs = rng.normal(size=(2, speakers))
    means = np.where(labels, 2.5 + goats[enroll], -2.5 + lambs[enroll] + lambs[test])
    return means + rng.normal(0, 2, trials), labels, enroll, test


def naive(scores, labels, enroll, test=None, resamples=200):
    """Repeat each trial as often as its speakers are drawn."""
    speakers = enroll.max() + 1
    rows = []
    rng = np.random.default_rng(0)
    for draw in rng.multinomial(speakers, np.full(speakers, 1 / speakers), resamples):
        copies = draw[enroll] * (1 if test is None else np.where(labels, 1, draw[test]))
        rows.append(astuple(measure(scores.repeat(copies), labels.repeat(copies))))
    return np.quantile(rows, [0.025, 0.975], axis=0, method="nearest").T


def test_one_side_equals_repeating_the_trials():
    scores, labels, enroll, _ = corpus()
    ours = intervals(scores, labels, enroll, resamples=200)
    np.testing.assert_allclose(astuple(ours), naive(scores, labels, enroll))


@pytest.mark.parametrize(("bins", "tolerance"), [(1024, 0.1), (64, 0.15)])
def test_both_sides_come_close_to_repeating_the_trials(bins, tolerance, monkeypatch):
    monkeypatch.setattr(bootstrap, "MAX_BINS", bins)
    expected = naive(*corpus())
    ours = astuple(intervals(*corpus(), resamples=200))
    assert (np.abs(ours - expected) < tolerance * np.diff(expected)).all()


def test_grouping_speakers_keeps_the_width(monkeypatch):
    data = corpus(speakers=600)
    plain = intervals(*data, resamples=300)
    monkeypatch.setattr(bootstrap, "MAX_GROUPS", 128)
    grouped = intervals(*data, resamples=300)
    assert grouped != plain
    assert np.ptp(grouped.eer) == pytest.approx(np.ptp(plain.eer), rel=0.25)


def test_the_seed_decides_and_speakers_may_be_names():
    scores, labels, enroll, test = corpus()
    names = np.array([f"speaker {number:02}" for number in range(30)])
    first = intervals(scores, labels, enroll, test, resamples=30)
    assert first == intervals(scores, labels, names[enroll], names[test], resamples=30)
    assert first != intervals(scores, labels, enroll, test, resamples=30, seed=1)


def test_few_speakers_or_no_resamples_give_no_interval():
    assert intervals(*corpus(speakers=4)) is None
    assert intervals(*corpus(), resamples=0) is None
    scores, *rest = corpus(speakers=4)
    assert paired_change(scores, scores, *rest).interval is None
    with pytest.raises(SettingsError, match="resamples"):
        intervals(*corpus(), resamples=-1)


def test_draws_without_a_target_are_left_out():
    speakers = np.arange(8)
    assert intervals(-speakers, speakers == 0, speakers, resamples=50).eer == (0, 0)


def test_pairing_finds_a_gain_that_separate_intervals_hide():
    scores, labels, *speakers = corpus()
    better = scores + 0.5 * labels
    change = paired_change(scores, better, labels, *speakers, resamples=200)
    expected = measure(better, labels).eer / measure(scores, labels).eer - 1
    assert change.interval[0] < change.relative == expected < change.interval[1] < 0
    apart = [intervals(s, labels, *speakers, resamples=200).eer for s in (scores, better)]
    assert apart[0][0] < apart[1][1]


def test_rescaling_is_no_change_even_without_errors():
    scores, labels, *speakers = corpus()
    for base in (scores, 1.0 * labels):
        change = paired_change(base, 2 * base + 1, labels, *speakers, resamples=50)
        assert (change.relative, *change.interval) == pytest.approx((0, 0, 0), abs=1e-3)
