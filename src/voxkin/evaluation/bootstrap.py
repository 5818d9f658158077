"""95% intervals from a bootstrap over speakers, because one speaker's trials are not independent.

A target trial counts as often as its speaker is drawn, and a non-target trial as the product for
its two speakers. Scores are pooled once into a table of speakers by bins, so that all the
resamples are a few matrix products, however long the list is.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from voxkin.arguments import explained
from voxkin.arrays import Array, as_array
from voxkin.errors import DataError, SettingsError
from voxkin.evaluation.metrics import (
    DEFAULT_COSTS,
    Classes,
    Costs,
    Metrics,
    Roc,
    as_labels,
    log_loss,
    measure,
    summarise,
    thresholds,
)
from voxkin.markup import html_table

RESAMPLES = 1000
MAX_RESAMPLES = 20_000
MIN_SPEAKERS = 5  # fewer give an interval that is narrow by accident
MAX_GROUPS = 2048  # more speakers are drawn in groups, which leaves the variance as it is
MAX_BINS = 1024


class Intervals(Struct, frozen=True):
    """The 2.5th and 97.5th percentiles of each of the `Metrics`."""

    eer: tuple[float, float]
    min_dcf: tuple[float, float]
    act_dcf: tuple[float, float]
    cllr: tuple[float, float]
    min_cllr: tuple[float, float]


class Change(Struct, frozen=True):
    """A relative change of a metric: −0.1 is a tenth fewer errors."""

    relative: float
    interval: tuple[float, float] | None

    def __str__(self) -> str:
        ends = " ({:+.0%} to {:+.0%})".format(*self.interval) if self.interval else ""
        return f"{self.relative:+.0%}{ends}"

    def _repr_html_(self) -> str:
        return html_table(["Change, with its 95% interval"], [[self]])


class Resampled(NamedTuple):
    """One system's metrics, and their values in each resample."""

    metrics: Metrics
    values: Array  # (resamples, 5)

    @property
    def intervals(self) -> Intervals | None:
        """None if there were too few speakers."""
        return Intervals(*map(_middle, self.values.T)) if len(self.values) else None

    def change_from(self, other: Resampled, metric: str) -> Change:
        """Both must come from the same draws."""
        column = Metrics.__struct_fields__.index(metric)
        a, b = (np.r_[getattr(it.metrics, metric), it.values[:, column]] for it in (other, self))
        with np.errstate(divide="ignore", invalid="ignore"):  # from no errors to some is infinite
            changes = np.where(a == b, 0, b / a - 1)
        return Change(float(changes[0]), _middle(changes[1:]) if len(changes) > 1 else None)


def resample(
    systems: Iterable[Array],
    labels: Array,
    enroll_speakers: Array,
    test_speakers: Array | None = None,
    *,
    costs: Costs = DEFAULT_COSTS,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> list[Resampled]:
    """Each system's scores under the same draws. Speakers are names or numbers, one per trial."""
    if any(it is not None and len(it) != len(labels) for it in (enroll_speakers, test_speakers)):
        raise DataError("there must be a speaker for each trial")
    draws, sides = _draw(enroll_speakers, test_speakers, resamples, seed)
    return [
        Resampled(measure(scores, labels, costs), _resample(scores, labels, draws, sides, costs))
        for scores in systems
    ]


@explained
def paired_change(
    scores_a: Array,
    scores_b: Array,
    labels: Array,
    enroll_speakers: Array,
    test_speakers: Array | None = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Change:
    """Compare the EERs of two systems, by a bootstrap that draws the same speakers for both.

    Parameters
    ----------
    scores_a, scores_b : array
        The two systems' scores of the same trials.
    labels : array
        True for each target trial.
    enroll_speakers, test_speakers : array
        A name or a number for the speaker on each side of each trial. The second is optional.
    resamples : int
        The size of the bootstrap. 0 gives no intervals.
    seed : int
        The seed of the bootstrap.

    Returns
    -------
    Change
        `relative` is the change from a to b, where −0.1 is a tenth fewer errors. `interval` holds
        95% of the resamples, and is None with under five enrolled speakers.

    Raises
    ------
    VoxkinError
        If a score is not finite, or the trials are all of one kind.
    """
    sides = enroll_speakers, test_speakers
    a, b = resample([scores_a, scores_b], labels, *sides, resamples=resamples, seed=seed)
    return b.change_from(a, "eer")


def _middle(values: Array) -> tuple[float, float]:
    low, high = np.quantile(values, [0.025, 0.975], method="nearest")
    return float(low), float(high)


def _draw(
    enroll_speakers: Array, test_speakers: Array | None, resamples: int, seed: int
) -> tuple[Array, list[Array]]:
    """How often each group is drawn (resamples, groups), and each trial's group on each side."""
    if not 0 <= resamples <= MAX_RESAMPLES:
        raise SettingsError(f"resamples must be from 0 to {MAX_RESAMPLES:,}, not {resamples:,}")
    sides = [as_array(side) for side in (enroll_speakers, test_speakers) if side is not None]
    distinct = [np.unique(side) for side in sides]
    if not resamples or len(distinct[0]) < MIN_SPEAKERS:
        return np.empty((0, 0)), []
    speakers = np.unique(np.concatenate(distinct))
    groups = min(len(speakers), MAX_GROUPS)
    draws = np.random.default_rng(seed).multinomial(groups, np.full(groups, 1 / groups), resamples)
    return draws, [(np.searchsorted(speakers, side) % groups).astype(np.int16) for side in sides]


def _resample(
    scores: Array, labels: Array, draws: Array, sides: Sequence[Array], costs: Costs
) -> Array:
    """The metrics (resamples, 5) of each draw that holds both classes."""
    if not len(draws):
        return np.empty((0, 5))
    scores, labels = as_array(scores, float), as_labels(labels)
    edges = _bin_edges(Classes.split(scores, labels).corners(), costs)

    def reweigh(chosen: Array, sides: Sequence[Array], *, target: bool) -> tuple[Array, Array]:
        """One class's trials below each edge (resamples, edges), and its loss (resamples,)."""
        groups = [side[chosen] for side in sides]
        loss = _totals(draws, groups, 0, 1, log_loss(scores[chosen], target=target))
        bins = np.searchsorted(edges, scores[chosen], "right").astype(np.int16)
        return _totals(draws, groups, bins, len(edges)).cumsum(axis=1), loss[:, 0]

    actual = np.searchsorted(edges, thresholds(costs))
    rows = []
    for targets, target_loss, nontargets, nontarget_loss in zip(
        *reweigh(labels, sides[:1], target=True),
        *reweigh(~labels, sides, target=False),
        strict=True,
    ):
        if targets[-1] and nontargets[-1]:
            roc = Roc(edges, targets / targets[-1], 1 - nontargets / nontargets[-1])
            cllr = (target_loss / targets[-1] + nontarget_loss / nontargets[-1]) / 2
            rows.append(astuple(summarise(roc, roc.select(actual), cllr, costs)))
    return np.reshape(rows, (-1, 5))


def _bin_edges(corners: Roc, costs: Costs) -> Array:
    """The corners, thinned on long lists, but keeping the hull and the actual threshold."""
    thinned = corners.thresholds[:: len(corners.thresholds) // MAX_BINS + 1]
    return np.unique(np.r_[thinned, corners.hull().thresholds, thresholds(costs)])


def _totals(
    draws: Array, sides: Sequence[Array], bins: Array | int, width: int, values: Array | None = None
) -> Array:
    """The reweighted count of trials, or sum of their `values`, in each bin: (resamples, width).

    Each side scales a bin by its mean weight there. That is exact for one side or one trial; for
    more it drops only the covariance of the two sides' weights within the bin.
    """
    scale = np.ones((len(draws), width))
    for groups in sides:
        cells = groups.astype(np.intp) * width + bins
        table = np.bincount(cells, values, draws.shape[1] * width).reshape(-1, width).astype(float)
        totals = table.sum(axis=0)
        scale *= draws @ table / np.where(totals, totals, 1)
    reweighted: Array = scale * totals
    return reweighted
