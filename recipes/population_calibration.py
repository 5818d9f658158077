"""From the trials of many populations to the built-in model's calibration and thresholds."""

import numpy as np
from msgspec.structs import replace
from populations import POPULATIONS, Group

import voxkin
from voxkin import parallel
from voxkin.backend.condition_aware import inputs
from voxkin.backend.evidence import Evidence
from voxkin.evaluation.validation import Validation
from voxkin.training.calibration import SPENT, least_thresholds
from voxkin.training.condition_aware import WeightedTrials, fit_condition_aware

# Left out together, since the two lists have the same actors.
FAMILIES = [("phrase", "emotion"), *((name,) for name in POPULATIONS[2:])]
_WEIGHTS = {"dev": 5, "simulated": 0.03}  # of each group; one of a real population has 1
_ONE_SESSION = 0.1  # the real populations' targets are easier than real targets
# The data has about 90 pairs of sessions of one speaker, and a population 3,000 pairs of people.
_BOUNDS = np.log([1 / 90, 3000])
RATES = np.geomspace(6e-4, 1, 60)  # each pair of bands has 30 false accepts at the lowest
# Over the least threshold, for conditions that we lack. All our telephone calls are simulated.
_WIDEBAND_MARGIN, _TELEPHONE_MARGIN = 0.8, 1.4
# In each band, no real population's two sides agree in their channel by more.
_WIDEBAND_LIMIT, _TELEPHONE_LIMIT = 2.0, 1.1
_SAMPLE = 900  # trials of each kind for each unit of weight: more change nothing
_VALIDATED = {True: 300, False: 5000}  # the most targets, and others, from each source


def fitted(groups: list[Group]) -> dict:
    """A calibration for each pair of bands, without thresholds."""
    random, parts = np.random.default_rng(0), []
    for number, (source, bands, evidence, labels, _) in enumerate(groups):
        weight, total = _WEIGHTS.get(source, 1), evidence.scores.sum(axis=1)
        # The impostors who score highest decide the fit, so they are sampled apart.
        strata = np.where(labels, 0, 1 + (total > np.quantile(total[~labels], 0.9)))
        chances = np.minimum(1, weight * _SAMPLE / 3 / np.bincount(strata)[strata])
        kept = np.flatnonzero(random.random(len(labels)) < chances)
        weights = weight / chances[kept] / np.bincount(labels)[labels[kept].astype(int)]
        weights[labels[kept]] *= 1 if source in _WEIGHTS else _ONE_SESSION
        wideband = np.tile([side == "16000" for side in bands.split("/")], (len(kept), 1))
        numbers = np.full(len(kept), number)
        parts.append((inputs(evidence.where(kept)), labels[kept], weights, numbers, wideband))
    trials = WeightedTrials(*map(np.concatenate, zip(*parts, strict=True)))
    fits = fit_condition_aware(trials, groups[0].evidence.scores.shape[1], _BOUNDS)
    return {
        bands: replace(each, channel_limit=_TELEPHONE_LIMIT if "8000" in bands else _WIDEBAND_LIMIT)
        for bands, each in fits.items()
    }


def left_out(groups: list[Group], whole: dict) -> list[np.ndarray]:
    """Each group's ratios. Those of a real population come from a fit that never met it."""
    fits = parallel.each(
        fitted, [[it for it in groups if it.source not in out] for out in FAMILIES]
    )
    own = {name: fit for family, fit in zip(FAMILIES, fits, strict=True) for name in family}
    return [own.get(each.source, whole)[each.bands](each.evidence) for each in groups]


def thresholds(groups: list[Group], ratios: list[np.ndarray], bands: str) -> np.ndarray:
    """For each of the `RATES`. At 1%, the worst real population spends at most half of it."""
    chosen = [
        (it, own[~it.labels]) for it, own in zip(groups, ratios, strict=True) if it.bands == bands
    ]
    real = [own for each, own in chosen if each.source in POPULATIONS and len(own) > 1000]
    worst = max(np.quantile(own, 1 - 0.01 * SPENT) for own in real)
    margin = _WIDEBAND_MARGIN if bands == "16000/16000" else _TELEPHONE_MARGIN
    least = least_thresholds(RATES) + max(margin, worst - least_thresholds(np.array(0.01)))
    return np.maximum(
        least, np.quantile(np.concatenate([own for _, own in chosen]), 1 - RATES * SPENT)
    )


def validation(groups: list[Group], ratios: list[np.ndarray], bands: str) -> Validation:
    """Of about as many trials from each source. An interval draws whole sources."""
    chosen = [(it, own) for it, own in zip(groups, ratios, strict=True) if it.bands == bands]
    labels = np.concatenate([each.labels for each, _ in chosen])
    sources = np.concatenate([np.full(len(own), each.source) for each, own in chosen])
    random = np.random.default_rng(0)
    kept = np.concatenate(
        [
            random.permutation(np.flatnonzero((sources == source) & (labels == label)))[:most]
            for source in np.unique(sources)
            for label, most in _VALIDATED.items()
        ]
    )
    llrs = np.concatenate([own for _, own in chosen])[kept]
    name = "public speech; the calibration left out each real population in turn"
    return replace(
        Validation.of(name, llrs, labels[kept], sources[kept]),
        units="populations",
        across_sessions=False,
        ranges=Evidence.joined([each.evidence for each, _ in chosen]).where(kept).ranges,
    )


def calibrated(model: voxkin.Model, groups: list[Group]) -> voxkin.Model:
    """The model with a calibration and thresholds for each pair of bands."""
    whole = fitted(groups)
    ratios = left_out(groups, whole)
    calibrations = {
        bands: replace(each, rates=RATES, thresholds=thresholds(groups, ratios, bands))
        for bands, each in whole.items()
    }
    validations = {bands: validation(groups, ratios, bands) for bands in whole}
    return replace(model, calibrations=calibrations, validations=validations)
