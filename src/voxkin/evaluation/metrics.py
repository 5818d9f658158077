"""Error rates and costs of scored trials. A trial is accepted at or above the threshold."""

import math
import re
from numbers import Real
from typing import NamedTuple

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from voxkin.arguments import explained
from voxkin.arrays import Array, as_array
from voxkin.errors import DataError, SettingsError
from voxkin.markup import html_table

# The fields of each evaluation's `Costs`. Those of 2018 and 2019 are for telephone speech.
PRESETS: dict[str, tuple[float, ...]] = {
    **dict.fromkeys(["sre04", "sre05", "sre06", "sre08"], (0.01, 10, 1)),
    "sre10": (0.001, 1, 1),
    "sre12": (0.01, 1, 1, 0.001),
    **dict.fromkeys(["sre16", "sre18", "sre19"], (0.01, 1, 1, 0.005)),
    "sre21": (0.01, 1, 1, 0.05),
    "sre24": (0.01, 1, 1, 0.005),
    "voxceleb": (0.01, 1, 1),
    "voxsrc": (0.05, 1, 1),
}


@explained
class Costs(Struct, frozen=True):
    """An application: how common targets are, and what each kind of error costs.

    Attributes
    ----------
    p_target : float
        The prior probability of a target trial.
    miss, false_accept : float
        The cost of each error. The defaults are those of NIST's evaluations up to 2008.
    second_p_target : float, optional
        Another prior. A detection cost is then the mean of the two, each at its own threshold.

    Raises
    ------
    VoxkinError
        If the prior is not between 0 and 1, or a cost is not positive.

    Examples
    --------
    >>> print(voxkin.Costs())
    Pmiss + 9.9 Pfa
    >>> print(voxkin.Costs.preset("sre16"))
    the mean of Pmiss + 99 Pfa and Pmiss + 199 Pfa
    """

    p_target: float = 0.01
    miss: float = 10.0
    false_accept: float = 1.0
    second_p_target: float | UnsetType = UNSET

    def __post_init__(self) -> None:
        for prior in self.p_target, self.second_p_target or self.p_target:
            if not (isinstance(prior, Real) and 0 < float(prior) < 1):
                raise SettingsError(f"the target prior must lie between 0 and 1, not {prior!r}")
        both = self.miss, self.false_accept
        if not all(isinstance(each, Real) and 0 < float(each) < math.inf for each in both):
            raise SettingsError(
                f"costs must be positive and finite, not {self.miss} and {self.false_accept}"
            )

    @classmethod
    def preset(cls, name: str) -> Costs:
        """Get the costs of a public evaluation.

        Parameters
        ----------
        name : str
            "voxceleb", "voxsrc", or one of NIST's from "sre04" to "sre24".

        Returns
        -------
        Costs

        Raises
        ------
        VoxkinError
            If there is no such preset.
        """
        plain = re.sub(r"[\W_]|nist", "", name.lower())
        if (plain := re.sub(r"^(?:sre)?(?:20)?(\d\d)$", r"sre\1", plain)) not in PRESETS:
            raise SettingsError(f"there are no costs named {name!r}; try {', '.join(PRESETS)}")
        return cls(*PRESETS[plain])

    @property
    def points(self) -> list[Costs]:
        """The one or two operating points."""
        priors = [self.p_target, self.second_p_target] if self.second_p_target else [self.p_target]
        return [Costs(prior, self.miss, self.false_accept) for prior in priors]

    @property
    def weights(self) -> tuple[float, float]:
        """Of Pmiss and Pfa at the first prior, scaled so that the better fixed answer costs 1."""
        miss, false_accept = self.miss * self.p_target, self.false_accept * (1 - self.p_target)
        return miss / min(miss, false_accept), false_accept / min(miss, false_accept)

    @property
    def threshold(self) -> float:
        """The log-likelihood ratio from which accepting is the cheaper decision."""
        return math.log(self.weights[1] / self.weights[0])

    @property
    def formula(self) -> str:
        """Such as `Pmiss + 9.9 Pfa`."""
        if self.second_p_target:
            return "the mean of " + " and ".join(each.formula for each in self.points)
        miss, false_accept = (f"{weight:g} ".removeprefix("1 ") for weight in self.weights)
        return f"{miss}Pmiss + {false_accept}Pfa"

    def dcf(self, p_miss: Array, p_false_accept: Array) -> Array:
        """Compute the normalised detection cost.

        Parameters
        ----------
        p_miss, p_false_accept : array
            The two error rates, at any number of thresholds.

        Returns
        -------
        array
        """
        return self.weights[0] * p_miss + self.weights[1] * p_false_accept

    def __str__(self) -> str:
        return self.formula


DEFAULT_COSTS = Costs()


class Metrics(Struct, frozen=True):
    """Rates are fractions. `act_dcf` and `cllr` read scores as natural-log likelihood ratios."""

    eer: float
    min_dcf: float
    act_dcf: float
    cllr: float
    min_cllr: float

    def _repr_html_(self) -> str:
        return html_table(list(NAMES.values()), [[shown(it, getattr(self, it)) for it in NAMES]])


NAMES = {
    "eer": "EER",
    "min_dcf": "minDCF",
    "act_dcf": "actDCF",
    "cllr": "Cllr",
    "min_cllr": "minCllr",
}


def shown(metric: str, value: float) -> str:
    """One of the `Metrics`, as people read it."""
    return format(value, ".2%" if metric == "eer" else ".3f")


def as_labels(labels: Array) -> Array:
    """Text would all pass for true, and so would the −1 that some lists give to non-targets."""
    if (given := as_array(labels)).dtype.kind not in "biuf":
        raise DataError(f"labels must be true and false, or 1 and 0, not {given.dtype}")
    targets: Array = given if given.dtype == bool else given > 0
    return targets


class Roc(NamedTuple):
    """Operating points, from accepting every trial to accepting none."""

    thresholds: Array
    p_miss: Array
    p_false_accept: Array

    def select(self, points: Array) -> Roc:
        """The points with these indices."""
        return Roc(*(column[points] for column in self))

    def hull(self) -> Roc:
        """The points on the convex hull: those that are the best for some costs."""
        from scipy.optimize import isotonic_regression

        targets = np.diff(self.p_miss)
        trials = targets - np.diff(self.p_false_accept)
        steps = np.flatnonzero(trials)
        pools = isotonic_regression(targets[steps] / trials[steps], weights=trials[steps]).blocks
        return self.select(np.append(steps[pools[:-1]], -1))

    def eer(self) -> float:
        """Where the line through the points crosses Pmiss = Pfa."""
        return float(np.interp(0, self.p_miss - self.p_false_accept, self.p_miss))

    def cllr(self) -> float:
        """The Cllr of giving each segment its own slope as the likelihood ratio."""
        shares = np.array([np.diff(self.p_miss), -np.diff(self.p_false_accept)])
        shares = shares[:, shares.all(axis=0)]  # a segment of one class costs nothing
        return float(np.sum(shares * np.log2(shares.sum(axis=0) / shares)) / 2)


class Classes(NamedTuple):
    """The sorted scores of the target trials and of the others."""

    targets: Array
    nontargets: Array

    @classmethod
    def split(cls, scores: Array, labels: Array) -> Classes:
        """`labels` is true for target trials."""
        scores, labels = as_array(scores, float), as_labels(labels)
        if scores.ndim != 1 or scores.shape != labels.shape:
            raise DataError(f"scores of shape {scores.shape} have labels of shape {labels.shape}")
        if not np.isfinite(scores).all():
            raise DataError(f"score {np.isfinite(scores).argmin() + 1} is not a finite number")
        if labels.all() or not labels.any():
            raise DataError("error rates need both target and non-target trials")
        return cls(np.sort(scores[labels]), np.sort(scores[~labels]))

    def at(self, thresholds: Array) -> Roc:
        """The error rates at any thresholds."""
        p_miss, p_reject = (np.searchsorted(side, thresholds) / len(side) for side in self)
        return Roc(thresholds, p_miss, 1 - p_reject)

    def corners(self) -> Roc:
        """The points that can lie on the hull: at each target that follows a non-target.

        Thresholds are scores, not ranks, so tied trials are never told apart.
        """
        follows = np.diff(np.searchsorted(self.nontargets, self.targets), prepend=0) > 0
        return self.at(np.r_[-np.inf, self.targets[follows], np.inf])


def log_loss(scores: Array, *, target: bool) -> Array:
    """What each log-likelihood ratio costs, in bits, given the truth."""
    loss: Array = np.logaddexp(0, -scores if target else scores) / math.log(2)
    return loss


def summarise(roc: Roc, actual: Roc, cllr: float, costs: Costs) -> Metrics:
    """The metrics of a curve, whose `actual` points are at the `thresholds` of `costs`."""
    hull, points = roc.hull(), costs.points
    least = sum(float(each.dcf(hull.p_miss, hull.p_false_accept).min()) for each in points)
    real = sum(
        float(it.dcf(actual.p_miss, actual.p_false_accept)[n]) for n, it in enumerate(points)
    )
    return Metrics(hull.eer(), least / len(points), real / len(points), float(cllr), hull.cllr())


def thresholds(costs: Costs) -> Array:
    """The Bayes threshold of each operating point."""
    return np.array([each.threshold for each in costs.points])


@explained
def measure(scores: Array, labels: Array, costs: Costs = DEFAULT_COSTS) -> Metrics:
    """Measure the error rates and costs of scored trials.

    Parameters
    ----------
    scores : array
        One for each trial.
    labels : array
        True for each target trial.
    costs : Costs
        The application that the detection costs are for.

    Returns
    -------
    Metrics
        The convex-hull `eer` as a fraction, `min_dcf` and `min_cllr`; and `act_dcf` and `cllr`,
        which take the scores as natural-log likelihood ratios.

    Raises
    ------
    VoxkinError
        If a score is not finite, or the trials are all of one kind.

    Examples
    --------
    >>> voxkin.measure([1, 3, 0, 2], [True, True, False, False]).eer
    0.25
    """
    targets, nontargets = classes = Classes.split(scores, labels)
    cllr = (log_loss(targets, target=True).mean() + log_loss(nontargets, target=False).mean()) / 2
    return summarise(classes.corners(), classes.at(thresholds(costs)), cllr, costs)
