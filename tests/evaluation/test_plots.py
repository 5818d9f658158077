import numpy as np
import pytest
from scipy.stats import norm

from voxkin.errors import SettingsError
from voxkin.evaluation import plots
from voxkin.evaluation.metrics import Classes, measure

QUANTILES = norm.ppf((np.arange(5000) + 0.5) / 5000)
SCORES = np.r_[2 + 2 * QUANTILES, -2 + 2 * QUANTILES]  # true log-likelihood ratios, with d′ = 2
LABELS = np.arange(10_000) < 5000


def test_gaussian_scores_give_a_straight_det_with_a_dot_at_the_least_cost():
    curve, dot, _ = plots.det_figure({"a": (SCORES, LABELS)}).axes[0].lines
    points = curve.get_xydata()
    np.testing.assert_allclose(points[np.abs(points).max(axis=1) < 2.5].sum(axis=1), -2, atol=0.02)
    false_accepts, misses = norm.cdf(dot.get_xydata()[0])
    assert misses + 9.9 * false_accepts == pytest.approx(measure(SCORES, LABELS).min_dcf)


def test_calibrated_scores_err_no_more_than_they_must():
    axes = plots.new_figure().add_subplot()
    plots.draw_ape(axes, Classes.split(SCORES, LABELS))
    actual, least, _ = (line.get_ydata() for line in axes.lines)
    np.testing.assert_allclose(actual, least, atol=0.05)
    assert actual.max() == pytest.approx(100 * norm.cdf(-1), abs=0.05)


def test_tippett_curves_are_the_survival_functions():
    axes = plots.new_figure().add_subplot()
    plots.draw_tippett(axes, Classes.split(SCORES, LABELS))
    for line, mean in zip(axes.lines, (2, -2), strict=False):
        x, y = line.get_data()
        np.testing.assert_allclose(y, 100 * norm.sf(x, mean, 2), atol=0.05)


@pytest.mark.parametrize(
    ("name", "magic"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_any_label_is_saved_as_text_in_the_named_format(tmp_path, name, magic):
    label = r"_costs $\nonsense$"
    figure = plots.det_figure({label: ([0, 1], [0, 1]), "tied": ([1, 1], [0, 1])})
    plots.save_figure(figure, tmp_path / name)
    assert figure.axes[0].get_legend().get_texts()[0].get_text() == label
    assert (tmp_path / name).read_bytes().startswith(magic)


def test_another_suffix_is_refused(tmp_path):
    with pytest.raises(SettingsError, match=r"det\.txt: .* \.png, \.svg or \.pdf"):
        plots.save_figure(plots.new_figure(), tmp_path / "det.txt")
    assert not list(tmp_path.iterdir())
