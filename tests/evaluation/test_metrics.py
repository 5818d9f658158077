import csv
import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr
from msgspec.structs import astuple

from voxkin.errors import DataError, SettingsError
from voxkin.evaluation.metrics import Costs, measure

tied_scores = st.lists(st.integers(-6, 6), min_size=1, max_size=30)


def measure_classes(targets, nontargets, *costs):
    labels = np.arange(len(targets) + len(nontargets)) < len(targets)
    return measure(np.r_[targets, nontargets], labels, *costs)


def test_published_figures_of_a_nist_submission(shared):
    with gzip.open(shared / "formats/scores/ru.2009.table.gz", "rt") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    metrics = measure([float(r["score"]) for r in rows], [r["target"] == "TRUE" for r in rows])
    expected = (0.077385, 0.345931, 0.358779, 0.289853, 0.271323)
    assert astuple(metrics) == pytest.approx(expected, abs=1e-6)


def test_published_figures_of_overlapping_classes(shared):
    files = (shared / f"formats/scores/nonsep-{side}.txt" for side in ("positives", "negatives"))
    metrics = measure_classes(*map(np.loadtxt, files))
    expected = (0.116364, 3.61833, 0.403062)
    assert (metrics.eer, metrics.cllr, metrics.min_cllr) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("targets", "nontargets", "expected"),
    [
        ([1, 1], [1, 1, 1], (0.5, 1, 1)),
        ([0, 1], [2, 3], (0.5, 1, 1)),
        ([1, 3], [0, 2], (0.25, 0.5, 0.5)),
        ([2, 3], [0, 1], (0, 0, 0)),
    ],
)
def test_small_cases(targets, nontargets, expected):
    metrics = measure_classes(targets, nontargets)
    assert (metrics.eer, metrics.min_dcf, metrics.min_cllr) == pytest.approx(expected)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_agrees_with_llreval(decimals):
    rng = np.random.default_rng(decimals)
    classes = rng.normal(2, 2, 300).round(decimals), rng.normal(-2, 1.5, 2000).round(decimals)
    metrics = measure_classes(*classes)
    expected = tarnon_2_eer_cllr_mincllr(*classes)
    assert (metrics.eer, metrics.cllr, metrics.min_cllr) == pytest.approx(expected, abs=1e-6)


@settings(max_examples=100)
@given(tied_scores, tied_scores, st.sampled_from([Costs(), Costs(0.5, 1, 1), Costs(0.9, 2, 1)]))
def test_agrees_with_trying_every_threshold(targets, nontargets, costs):
    def dcf(threshold):
        miss, false_accept = costs.p_target * costs.miss, (1 - costs.p_target) * costs.false_accept
        cost = miss * np.less(targets, threshold).mean()
        cost += false_accept * np.greater_equal(nontargets, threshold).mean()
        return cost / min(miss, false_accept)

    metrics = measure_classes(targets, nontargets, costs)
    assert metrics.min_dcf == pytest.approx(min(map(dcf, range(-6, 8))))
    assert metrics.act_dcf == pytest.approx(dcf(costs.threshold))
    assert metrics.min_cllr <= metrics.cllr + 1e-12


@given(tied_scores, tied_scores)
def test_discrimination_ignores_warping_and_which_class_is_which(targets, nontargets):
    plain = measure_classes(targets, nontargets)
    mirrored = measure_classes(-np.exp(nontargets), -np.exp(targets))
    assert (mirrored.eer, mirrored.min_cllr) == pytest.approx((plain.eer, plain.min_cllr))


def test_costs_print_their_formula():
    assert str(Costs()) == "Pmiss + 9.9 Pfa"
    assert Costs(0.5, 11, 1).formula == "11 Pmiss + Pfa"


@pytest.mark.parametrize("values", [(0, 1, 1), (1, 1, 1), (0.5, 0, 1), (0.5, 1, np.nan)])
def test_impossible_costs_are_refused(values):
    with pytest.raises(SettingsError):
        Costs(*values)


@pytest.mark.parametrize(
    ("scores", "labels", "cause"),
    [
        ([], [], "both target and non-target"),
        ([1, 2], [1, 1], "both target and non-target"),
        ([1, np.nan], [1, 0], "score 2 is not a finite"),
        ([1, 2, 3], [1, 0], "shape"),
    ],
)
def test_unusable_scores_are_refused(scores, labels, cause):
    with pytest.raises(DataError, match=cause):
        measure(scores, labels)
