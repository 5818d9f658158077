"""Plots of scored trials. Each `draw_` function takes the axes to draw on."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from types import MappingProxyType
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from voxkin.arrays import Array
from voxkin.errors import SettingsError
from voxkin.evaluation.metrics import DEFAULT_COSTS, Classes, Costs
from voxkin.files import PathLike
from voxkin.outputs import open_output

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DET_TICKS = np.array([1e-4, 1e-3, 0.01, 0.1, 1, 2, 5, 10, 20, 40, 60, 80, 95, 99])  # percent
CLASS_NAMES = ("Same speaker", "Different speakers")
_STYLES = "-", "--", "-.", ":"  # colours alone are lost in print
_NONE: Mapping[str, float] = MappingProxyType({})
_SCORE = "Score (natural log of the likelihood ratio)"
_STAMPS = {"png": [], "svg": ["Creator", "Date", "Format", "Type"], "pdf": ["CreationDate"]}


def new_figure(width: float = 5.5, height: float = 5.5) -> Figure:
    """An empty figure, sized in inches, that needs no display."""
    from voxkin.evaluation.figures import ShownFigure

    return ShownFigure((width, height), dpi=150, layout="constrained")


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write PNG, SVG or PDF, as the name says."""
    kind = Path(path).suffix.lower()[1:]
    if kind not in _STAMPS:
        raise SettingsError(f"{path}: a plot's name must end in .png, .svg or .pdf")
    with open_output(path) as file:
        write_figure(figure, file, kind)


def write_figure(figure: Figure, file: IO[Any], kind: str) -> None:
    """Write the same bytes every time: with no date, and without SVG's random ids."""
    from matplotlib import rc_context

    with rc_context({"svg.hashsalt": "voxkin"}):
        figure.savefig(file, format=kind, metadata=dict.fromkeys(_STAMPS[kind]))


def timeline_figure(turns: Mapping[str, list[tuple[float, float]]]) -> Figure:
    """A row of bars for each person, from the start and the end of each of their turns."""
    axes = (figure := new_figure(9, 1 + 0.4 * len(turns))).add_subplot()
    for row, spans in enumerate(turns.values()):
        bars = [(start, end - start) for start, end in spans]
        axes.broken_barh(bars, (row - 0.35, 0.7), color=f"C{row}")
    axes.set_yticks(range(len(turns)), list(turns), parse_math=False)
    axes.set(xlabel="Seconds", ylim=(max(len(turns), 1) - 0.5, -0.5))
    return figure


def det_figure(curves: Mapping[str, tuple[Array, Array]], costs: Costs = DEFAULT_COSTS) -> Figure:
    """A figure of `draw_det`."""
    figure = new_figure()
    draw_det(figure.add_subplot(), curves, costs)
    return figure


def draw_det(
    axes: Axes, curves: Mapping[str, tuple[Array, Array]], costs: Costs = DEFAULT_COSTS
) -> None:
    """A DET curve for each name's scores and labels, with a dot at its minimum DCF."""
    from scipy.special import ndtr, ndtri

    systems = [Classes.split(*curve) for curve in curves.values()]
    hulls = [classes.corners().hull() for classes in systems]
    best = [h.select(costs.dcf(h.p_miss, h.p_false_accept).argmin(0, keepdims=True)) for h in hulls]
    # Widen the usual view to show every dot; one at a rate of 0 or 1 sits on the frame.
    dots = ndtri(np.ravel([(point.p_false_accept, point.p_miss) for point in best]))
    dots = dots[np.isfinite(dots)]
    view = np.min(dots - 0.3, initial=ndtri(0.0005)), np.max(dots + 0.3, initial=ndtri(0.7))

    lines: list[Any] = []
    ranks = ndtr(np.linspace(-5.5, 5.5, 600))  # evenly spaced on the plot
    for classes, hull, point in zip(systems, hulls, best, strict=True):
        scores = (side[(ranks * len(side)).astype(int)] for side in classes)
        roc = classes.at(np.unique(np.concatenate([hull.thresholds, *scores])))
        style = _STYLES[len(lines) % len(_STYLES)]
        lines += axes.plot(*ndtri([roc.p_false_accept, roc.p_miss]).clip(-9, 9), linestyle=style)
        dot = ndtri([point.p_false_accept, point.p_miss]).clip(*view)
        axes.plot(*dot, "o", color=lines[-1].get_color(), clip_on=False, zorder=3)
    axes.plot(view, view, ":", color="grey", linewidth=0.8)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(DET_TICKS / 100), [f"{tick:g}" for tick in DET_TICKS])
    axes.set(xlim=view, ylim=view, xlabel="False accepts (%)", ylabel="Misses (%)", aspect=1)
    axes.grid(alpha=0.3)
    title = f"Dot: minimum of {costs.points[0]}"
    legend = axes.legend(lines, list(curves), title=title, title_fontsize=8, loc="upper right")
    legend.set_in_layout(False)  # a long name must not squeeze the plot
    for text in legend.get_texts():
        text.set_parse_math(False)


def draw_distributions(
    axes: Axes, classes: Classes, thresholds: Mapping[str, float] = _NONE
) -> None:
    """A histogram of each class."""
    edges = _span(classes, 61)
    same, other = (100 * np.histogram(side, edges)[0] / len(side) for side in classes)
    axes.stairs(same, edges, linewidth=1.5, hatch="///", label=CLASS_NAMES[0], zorder=2)
    axes.stairs(other, edges, fill=True, alpha=0.5, label=CLASS_NAMES[1])
    _mark(axes, thresholds)
    _finish(axes, _SCORE, "Trials of the class (%)")


def draw_tippett(axes: Axes, classes: Classes, thresholds: Mapping[str, float] = _NONE) -> None:
    """The share of each class at or above each score."""
    roc = classes.at(_span(classes, 400))
    axes.plot(roc.thresholds, 100 * (1 - roc.p_miss), label=CLASS_NAMES[0])
    axes.plot(roc.thresholds, 100 * roc.p_false_accept, "--", label=CLASS_NAMES[1])
    _mark(axes, thresholds)
    _finish(axes, _SCORE, "Trials at or above it (%)")


def draw_case(axes: Axes, classes: Classes, llr: float, interval: tuple[float, float]) -> None:
    """A Tippett plot in log₁₀, with one case's ratio and its interval."""
    ten = np.log(10)
    draw_tippett(axes, Classes(*(side / ten for side in classes)))
    axes.axvline(llr / ten, color="black", linewidth=2, label=f"This case: {llr / ten:.2f}")
    axes.axvspan(*np.divide(interval, ten), color="0.5", alpha=0.25, label="Its interval")
    _finish(axes, "log₁₀ of the likelihood ratio", "Trials at or above it (%)")


def draw_ape(axes: Axes, classes: Classes, thresholds: Mapping[str, float] = _NONE) -> None:
    """The applied probability of error: how often Bayes decisions are wrong, at each prior."""
    log_odds = np.linspace(-7, 7, 281)
    prior = 1 / (1 + np.exp(-log_odds))
    actual, hull = classes.at(-log_odds), classes.corners().hull()
    errors = prior * actual.p_miss + (1 - prior) * actual.p_false_accept
    least = (np.outer(prior, hull.p_miss) + np.outer(1 - prior, hull.p_false_accept)).min(axis=1)
    axes.plot(log_odds, 100 * errors, color="C3", label="These scores")
    axes.plot(log_odds, 100 * least, "--", color="C2", label="Ideally calibrated")
    axes.plot(log_odds, 100 * np.minimum(prior, 1 - prior), ":", color="grey", label="Prior alone")
    _finish(axes, "Prior log odds of the same speaker", "Wrong decisions (%)")


PANELS = {"tippett": draw_tippett, "distributions": draw_distributions, "ape": draw_ape}


def _span(classes: Classes, points: int) -> Array:
    """Even steps over the scores, less the outermost 0.05%, which could squash the rest."""
    ends = [side[[len(side) // 2000, -1 - len(side) // 2000]] for side in classes]
    margin = 0.02 * np.ptp(ends) or 1
    return np.linspace(np.min(ends) - margin, np.max(ends) + margin, points)


def _mark(axes: Axes, thresholds: Mapping[str, float]) -> None:
    for (name, value), style in zip(thresholds.items(), cycle(_STYLES[::-1]), strict=False):
        axes.axvline(
            value, linestyle=style, linewidth=1, color="black", label=f"{name}: {value:.2f}"
        )


def _finish(axes: Axes, xlabel: str, ylabel: str) -> None:
    axes.set(xlabel=xlabel, ylabel=ylabel, xmargin=0.02, ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize=8)
