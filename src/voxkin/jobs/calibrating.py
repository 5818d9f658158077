"""Calibrating a model on labelled speech, from cross-session targets and same-gender impostors."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from voxkin import parallel
from voxkin.cache import Cache
from voxkin.data.corpus import Utterance, read_corpus
from voxkin.errors import DataError
from voxkin.files import PathLike
from voxkin.jobs.rehearsal import rehearse
from voxkin.jobs.running import Run
from voxkin.material.material import session_of
from voxkin.material.survey import Entry, survey
from voxkin.model import Model, as_model
from voxkin.scores.calibration import fit_calibration
from voxkin.scores.metrics import measure
from voxkin.verification.gallery import band_pair

_log = logging.getLogger(__name__)
_MIN_SPEAKERS = 5


class CalibrationReport(msgspec.Struct, frozen=True):
    """How one pair of bands fared, on speakers that each fit left out."""

    bands: str  # the enrolment's sampling rate and the test's
    targets: int
    nontargets: int
    eer: float
    cllr: float
    min_cllr: float
    lowest_rate: float  # of false accepts, that so many trials can support
    threshold: float | None  # None if the rate asked for is lower than that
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
    """Refit the ratios and the threshold, on speakers that the model was not trained on.

    Pairs of bands that the data lacks keep their calibration, unless calls are simulated for them.
    """
    model = as_model(model)
    model = replace(model, false_accept_rate=model.rate(false_accept_rate))
    with run.started() as cache:
        entries = with_speech(data, root, cache, skip_bad=run.skip_bad)
        return calibrated(model, entries, simulate_calls=simulate_calls)


def with_speech(
    data: PathLike | Sequence[Utterance], root: PathLike | None, cache: Cache, *, skip_bad: bool
) -> list[Entry]:
    """A corpus's readable recordings that hold speech."""
    utterances = read_corpus(data, root=root) if isinstance(data, str | os.PathLike) else data
    entries = survey(utterances, cache, skip_bad=skip_bad)
    if silent := [entry for entry in entries if not entry.speech]:
        _log.warning(
            "Left out %d recordings without speech, such as %s.", len(silent), silent[0].recording
        )
    return [entry for entry in entries if entry.speech]


def with_sessions(entries: Sequence[Entry]) -> list[str]:
    """The speakers who were recorded in more than one session."""
    sessions = defaultdict(set)
    for entry in entries:
        sessions[entry.speaker].add(session_of(entry))
    return sorted(speaker for speaker, held in sessions.items() if len(held) > 1)


def calibrated(
    model: Model, entries: Sequence[Entry], *, simulate_calls: bool
) -> tuple[Model, list[CalibrationReport]]:
    needs = f"calibration needs {_MIN_SPEAKERS} speakers with speech from two or more sessions each"
    if (count := len(with_sessions(entries))) < _MIN_SPEAKERS:
        raise DataError(f"{needs}, and the data has {count}")
    rehearsed, familiar = rehearse(model, entries, simulate_calls=simulate_calls)
    evidence = {
        bands: trials
        for bands, trials in rehearsed.items()
        if len(np.unique(trials.speakers[trials.labels])) >= _MIN_SPEAKERS
        and not trials.labels.all()
    }
    if not evidence:
        raise DataError(f"{needs}, in the model's band")
    calibrations, reports = dict(model.calibrations), []
    fits = parallel.each(fit_calibration, list(evidence.values()), "Calibrating")
    for (bands, trials), (calibration, ratios) in zip(evidence.items(), fits, strict=True):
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
    refitted = {rate: each for rate, each in familiar.items() if band_pair(rate, rate) in evidence}
    return replace(model, calibrations=calibrations, familiar=model.familiar | refitted), reports
