"""Calibrating a model on labelled speech, from cross-session targets and same-gender impostors."""

import logging
from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from voxkin import parallel
from voxkin.data.corpus import Utterance
from voxkin.errors import DataError
from voxkin.evaluation.metrics import measure
from voxkin.files import PathLike
from voxkin.frontend.inputs import FEATURES
from voxkin.jobs.run import Run
from voxkin.model.gallery import band_pair
from voxkin.model.model import Model, as_model, checked_rate
from voxkin.training.calibration import fit_calibration
from voxkin.training.calibration_trials import calibration_trials
from voxkin.training.scan import ScannedUtterance, scan_corpus, with_sessions

_log = logging.getLogger(__name__)
_MIN_SPEAKERS = 5


class CalibrationReport(msgspec.Struct, frozen=True):
    """How one pair of bands fared, on speakers that each fit left out.

    Attributes
    ----------
    bands : str
        The sampling rates of the enrolment and the test, such as "16000/8000".
    targets, nontargets : int
        The numbers of trials.
    eer, cllr, min_cllr : float
        As `measure` gives them.
    lowest_rate : float
        The lowest false-accept rate that so many trials can support.
    threshold, true_accept_rate : float or None
        At the model's false-accept rate. They are None if that is under `lowest_rate`.
    """

    bands: str
    targets: int
    nontargets: int
    eer: float
    cllr: float
    min_cllr: float
    lowest_rate: float
    threshold: float | None
    true_accept_rate: float | None


def calibrate(
    data: PathLike | Sequence[Utterance],
    model: Model | PathLike | None = None,
    *,
    false_accept_rate: float | None = None,
    simulate_calls: bool = False,
    root: PathLike | None = None,
    run: Run = Run(),
) -> tuple[Model, list[CalibrationReport]]:
    """Refit a model's likelihood ratios and its threshold.

    Pairs of bands that the data lacks keep their calibration, and voiceprints stay valid.

    Parameters
    ----------
    data : path or sequence of Utterance
        Five or more speakers, with two or more sessions each, whom the model was not trained on.
    model : Model or path, optional
        By default, the built-in model.
    false_accept_rate : float, optional
        The new model's default rate.
    simulate_calls : bool
        Refit the telephone band too, from wideband recordings passed through simulated calls.
    root : path, optional
        The folder that listed paths start from. By default it is the list's own.
    run : Run
        Where the work is done.

    Returns
    -------
    Model
        The calibrated model.
    list of CalibrationReport
        The errors of each pair of bands, on speakers that each fit left out.

    Raises
    ------
    VoxkinError
        If a recording cannot be read, or too few speakers have several sessions.

    Examples
    --------
    >>> model, reports = voxkin.calibrate("speakers")
    >>> [report.bands for report in reports]
    ['16000/16000']
    """
    model = as_model(model)
    model = replace(model, false_accept_rate=checked_rate(model, false_accept_rate))
    with run.started() as cache:
        features = model.bands[0].kind is FEATURES
        utterances = scan_corpus(data, root, cache, features=features, skip_bad=run.skip_bad)
        return calibrated(model, utterances, simulate_calls=simulate_calls)


def calibrated(
    model: Model, utterances: Sequence[ScannedUtterance], *, simulate_calls: bool
) -> tuple[Model, list[CalibrationReport]]:
    """The model with a new calibration for each pair of bands that the recordings cover."""
    needs = f"calibration needs {_MIN_SPEAKERS} speakers with speech from two or more sessions each"
    if (count := len(with_sessions(utterances))) < _MIN_SPEAKERS:
        raise DataError(f"{needs}, and the data has {count}")
    scored, means = calibration_trials(model, utterances, simulate_calls=simulate_calls)
    enough = {
        bands: trials
        for bands, trials in scored.items()
        if len(np.unique(trials.speakers[trials.labels])) >= _MIN_SPEAKERS
        and not trials.labels.all()
    }
    if not enough:
        raise DataError(f"{needs}, in the model's band")
    calibrations, reports = dict(model.calibrations), []
    fits = parallel.each(fit_calibration, list(enough.values()), "Calibrating")
    for (bands, trials), (calibration, ratios) in zip(enough.items(), fits, strict=True):
        calibrations[bands], labels = calibration, trials.labels
        threshold, metrics = calibration.threshold(model.false_accept_rate), measure(ratios, labels)
        if threshold is None:
            _log.warning(
                "Too few trials for a false-accept rate of %g: %d impostor trials support %.2g at "
                "best, and nobody is accepted at a lower rate. Add speakers, or raise the rate.",
                *(model.false_accept_rate, (~labels).sum(), calibration.rates[0]),
            )
        accepted = None if threshold is None else float((ratios[labels] >= threshold).mean())
        counts = int(labels.sum()), int((~labels).sum())
        figures = metrics.eer, metrics.cllr, metrics.min_cllr, float(calibration.rates[0])
        reports.append(CalibrationReport(bands, *counts, *figures, threshold, accepted))
    refitted = {kind: each for kind, each in means.items() if band_pair(kind, kind) in enough}
    return replace(
        model, calibrations=calibrations, mean_conditions=model.mean_conditions | refitted
    ), reports
