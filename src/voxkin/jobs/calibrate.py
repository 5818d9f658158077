"""Calibrating a model on whatever speech there is from the user's own population."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from voxkin.arguments import explained
from voxkin.arrays import Array
from voxkin.audio.batches import labelled
from voxkin.data.corpus import read_people
from voxkin.errors import DataError
from voxkin.evaluation.metrics import measure
from voxkin.files import PathLike
from voxkin.frontend.inputs import FEATURES
from voxkin.jobs.run import Run
from voxkin.markup import fields_table
from voxkin.model.model import Model, as_model, checked_rate
from voxkin.training.calibration_trials import Excerpts, take_excerpts
from voxkin.training.recalibration import MIN_SPEAKERS, Candidate, Method, recalibrate
from voxkin.training.scan import ScannedUtterance, with_sessions
from voxkin.training.spooling import scanned

_log = logging.getLogger(__name__)
type _Data = Literal["sessions", "one session", "unlabelled"]
_MIN_PEOPLE, _ENOUGH_PEOPLE = 10, 30
_NEEDS = (
    f"calibration needs recordings of {_MIN_PEOPLE} people, with 3 s of speech or more in each, "
    f"or {MIN_SPEAKERS} speakers with speech from two or more sessions each"
)


class CalibrationReport(msgspec.Struct, frozen=True):
    """What was done for one pair of bands, and how it fared on speakers that it left out.

    Attributes
    ----------
    bands : str
        The sampling rates of the enrolment and the test, such as "16000/8000".
    targets, nontargets : int
        The numbers of trials.
    eer, cllr, min_cllr : float
        As `measure` gives them.
    lowest_rate : float
        The lowest false-accept rate that the calibration supports.
    threshold, true_accept_rate, false_accept_rate : float or None
        At the model's false-accept rate. They are None if that is under `lowest_rate`.
    method : {"neighbors", "refitted", "kept"}
        The model now compares each test with these people too; or it has a new calibration; or
        neither was better than what it had.
    data : {"sessions", "one session", "unlabelled"}
        What the data was taken to be. Without sessions, targets are halves of one recording.
    previous_cllr, previous_true_accept_rate, previous_false_accept_rate : float or None
        The same figures before, if the model was calibrated.
    advice : str
        What more data would add.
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
    false_accept_rate: float | None
    method: Method
    data: _Data
    previous_cllr: float | None
    previous_true_accept_rate: float | None
    previous_false_accept_rate: float | None
    advice: str

    def _repr_html_(self) -> str:
        return fields_table(asdict(self))


@explained
def calibrate(
    data: PathLike | Iterable[Any] | Array,
    model: Model | PathLike | None = None,
    *,
    labels: Iterable[Any] | None = None,
    false_accept_rate: float | None = None,
    simulate_calls: bool = False,
    root: PathLike | None = None,
    run: Run = Run(),
) -> tuple[Model, list[CalibrationReport]]:
    """Fit a model's likelihood ratios and its threshold to your own population.

    A pair of bands keeps its calibration if the data lacks it, or if nothing new does better on
    left-out speakers. Voiceprints stay valid.

    Parameters
    ----------
    data : path, list or matrix
        Ten or more people whom the model was not trained on, labelled or with one recording each.
        Five will do if they are labelled, and each has two or more sessions. The forms are those
        that `train` takes.
    model : Model or path, optional
        By default, the built-in model.
    labels : sequence, optional
        The speakers, if `data` holds only recordings, or is a matrix of embeddings.
    false_accept_rate : float, optional
        The new model's default rate.
    simulate_calls : bool
        Calibrate the telephone band too, from wideband recordings passed through simulated calls.
    root : path, optional
        The folder that listed paths start from. By default it is the list's own.
    run : Run
        Where the work is done.

    Returns
    -------
    Model
        The calibrated model. It may hold the voiceprints of up to 100 of the people.
    list of CalibrationReport
        One for each pair of bands in the data.

    Raises
    ------
    VoxkinError
        If a recording cannot be read, or there are too few people for the false-accept rate.

    Examples
    --------
    >>> model, reports = voxkin.calibrate("speakers")
    >>> [report.bands for report in reports]
    ['16000/16000']
    """
    before = as_model(model)
    model = replace(before, false_accept_rate=checked_rate(before, false_accept_rate))
    features, name = model.bands[0].kind is FEATURES, "the calibration data"
    if isinstance(data, str | os.PathLike):
        name = Path(os.path.abspath(data)).name or name  # noqa: PTH100 (links keep their names)
        people, is_labelled = read_people(data, root=root, features=features)
    else:
        people = labelled(data, labels, root, optional=True)
        if not (is_labelled := any(each.speaker for each in people)):
            people = [replace(each, speaker=str(each.recording)) for each in people]
    with run.started() as cache, scanned(people, root, cache, features, run.skip_bad) as utterances:
        model, reports = calibrated(
            model, utterances, simulate_calls=simulate_calls, name=name, is_labelled=is_labelled
        )
    _check_rate(before, model, reports)
    return model, reports


def calibrated(
    model: Model,
    utterances: Sequence[ScannedUtterance],
    *,
    simulate_calls: bool,
    name: str = "",
    is_labelled: bool = True,
) -> tuple[Model, list[CalibrationReport]]:
    """The model with the best calibration for each pair of bands that the recordings cover."""
    people, repeated = len({each.speaker for each in utterances}), len(with_sessions(utterances))
    if not (across := repeated >= MIN_SPEAKERS) and people < _MIN_PEOPLE:
        raise DataError(f"{_NEEDS}; the data has {people} people, and {repeated} with sessions")
    excerpts = take_excerpts(
        model, utterances, simulate_calls=simulate_calls, across_sessions=across
    )
    data: _Data = "sessions" if across else "one session" if is_labelled else "unlabelled"
    reports = []
    for bands in _covered(excerpts):
        best, old = recalibrate(model, excerpts, bands, name)
        model = best.model
        reports.append(_report(bands, best, old, data, _advice(best, people, across)))
        if best.threshold is None and not old:
            _log.warning("%s, and nobody is accepted at a lower one.", _too_few(model, reports[-1]))
    if not reports:
        raise DataError(f"{_NEEDS}, in the model's band")
    return model, reports


def _covered(excerpts: Excerpts) -> list[str]:
    """The pairs of bands that have impostors, and targets of enough speakers."""
    covered = []
    for bands, pairs in excerpts.pairs.items():
        labels = excerpts.labels(pairs)
        speakers = np.unique(excerpts.speakers[pairs.test[labels]])
        if len(speakers) >= MIN_SPEAKERS and not labels.all():
            covered.append(bands)
    return covered


def _report(
    bands: str, best: Candidate, old: Candidate | None, data: _Data, advice: str
) -> CalibrationReport:
    metrics = measure(best.llrs, best.labels)
    return CalibrationReport(
        bands=bands,
        targets=int(best.labels.sum()),
        nontargets=int((~best.labels).sum()),
        eer=metrics.eer,
        cllr=metrics.cllr,
        min_cllr=metrics.min_cllr,
        lowest_rate=best.lowest_rate,
        threshold=best.threshold,
        true_accept_rate=best.accepted(targets=True),
        false_accept_rate=best.accepted(targets=False),
        method=best.method,
        data=data,
        previous_cllr=old.cllr if old else None,
        previous_true_accept_rate=old.accepted(targets=True) if old else None,
        previous_false_accept_rate=old.accepted(targets=False) if old else None,
        advice=advice,
    )


def _advice(best: Candidate, people: int, across_sessions: bool) -> str:
    advice = []
    if not across_sessions:
        if best.method == "refitted":
            gain = "make the ratios hold for true speakers on another day"
        else:
            gain = "allow a refit"
        advice.append(
            "Targets here are from one session, so real ones are accepted less often. A second "
            f"session of {MIN_SPEAKERS} or more labelled speakers would measure that, and {gain}."
        )
    if people < _ENOUGH_PEOPLE:
        advice.append(f"{_ENOUGH_PEOPLE} or more people would make the answers steadier.")
    return " ".join(advice)


def _check_rate(before: Model, model: Model, reports: Sequence[CalibrationReport]) -> None:
    """A lower rate must not lock out, unawares, the people whom a model used to accept."""
    rate, reported = model.false_accept_rate, {each.bands: each for each in reports}
    for bands, calibration in before.calibrations.items():
        if report := reported.get(bands):
            if report.threshold is None and rate < before.false_accept_rate:
                raise DataError(f"{_too_few(model, report)}, so the model was left as it is")
        elif rate < calibration.rates[0] and rate < before.false_accept_rate:
            _log.warning("The bands %s Hz accept nobody at a false-accept rate of %g.", bands, rate)


def _too_few(model: Model, report: CalibrationReport) -> str:
    return (
        f"Too few trials for a false-accept rate of {model.false_accept_rate:g} at {report.bands} "
        f"Hz. Add speakers, or raise the rate: the data supports {report.lowest_rate:.2g} at best"
    )
