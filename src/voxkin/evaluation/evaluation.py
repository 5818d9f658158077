"""A score file judged against its key."""

from pathlib import Path
from typing import Literal

import numpy as np
from msgspec.structs import asdict

from voxkin.data.metadata import read_metadata
from voxkin.data.score_files import distinct, scores_for
from voxkin.data.trials import read_trials
from voxkin.errors import DataError
from voxkin.evaluation import bootstrap
from voxkin.evaluation.metrics import DEFAULT_COSTS, Costs, Metrics, measure
from voxkin.evaluation.plots import det_figure, save_figure
from voxkin.evaluation.report import write_report
from voxkin.evaluation.speakers import speakers_of
from voxkin.files import PathLike
from voxkin.outputs import checked_run, reserve


class Evaluation(Metrics, frozen=True):
    """The metrics and how they were found. Too few speakers give no `intervals`."""

    trials: int
    targets: int
    nontargets: int
    costs: Costs
    intervals: bootstrap.Intervals | None
    resampled: Literal["speakers", "enrolled speakers", "enrolments"]
    resamples: int


@checked_run()
def evaluate(
    scores_path: PathLike,
    key_path: PathLike,
    *,
    metadata: PathLike | None = None,
    costs: Costs = DEFAULT_COSTS,
    resamples: int = bootstrap.RESAMPLES,
    seed: int = 0,
    det: PathLike | None = None,
    report: PathLike | None = None,
) -> Evaluation:
    """Measure a score file against its key.

    Parameters
    ----------
    scores_path, key_path : path
        The two files. Trials are matched by name, and extra scores are ignored.
    metadata : path, optional
        A table of the speaker, gender and seconds of each name in the trials.
    costs : Costs
        The application that the detection costs are for.
    resamples : int
        The size of the bootstrap. 0 gives no intervals.
    seed : int
        The seed of the bootstrap.
    det : path, optional
        Where to draw a DET plot, as .png, .svg or .pdf.
    report : path, optional
        Where to write a self-contained HTML report.

    Returns
    -------
    Evaluation
        The fields that `measure` gives, the numbers of trials, and 95% `intervals`.

    Raises
    ------
    VoxkinError
        If a file cannot be read, or a trial of the key has no score or conflicting ones.

    Examples
    --------
    >>> _ = Path("key.txt").write_text("1 a b\\n0 a c")
    >>> _ = Path("scores.txt").write_text("a b 2.5\\na c -1.5")
    >>> voxkin.evaluate("scores.txt", "key.txt").eer
    0.0
    """
    for output in filter(None, [det, report]):
        reserve(output)
    key = read_trials(key_path)
    if key.labels is None or key.labels.all() or not key.labels.any():
        raise DataError(f"{key_path}: a key needs trials labelled as target and as non-target")
    facts = read_metadata(metadata) if metadata else {}
    key, scores = distinct(key, scores_for(key, scores_path))
    labels = np.asarray(key.labels)
    enroll, test = speakers_of(key, facts, metadata)
    if infinite := np.flatnonzero(np.isinf(scores)).tolist():
        raise DataError(f"{scores_path}: {key.name(infinite[0])!r} scores infinity")

    metrics = measure(scores, labels, costs)
    sides = (key.enroll, None) if enroll is None else (enroll, test)
    result = Evaluation(
        **asdict(metrics),
        trials=len(labels),
        targets=int(labels.sum()),
        nontargets=int((~labels).sum()),
        costs=costs,
        intervals=bootstrap.intervals(
            scores, labels, *sides, costs=costs, resamples=resamples, seed=seed
        ),
        resampled=(
            "enrolments" if enroll is None else "enrolled speakers" if test is None else "speakers"
        ),
        resamples=resamples,
    )
    if det:
        save_figure(det_figure({Path(scores_path).name: (scores, labels)}, costs), det)
    if report:
        files = {"Scores": scores_path, "Key": key_path, "Metadata": metadata}
        write_report(
            report,
            key,
            scores,
            labels,
            metrics=metrics,
            intervals=result.intervals,
            costs=costs,
            facts=facts,
            bootstrap=f"{resamples:,} resamples of the {result.resampled}, with seed {seed}",
            files={role: file for role, file in files.items() if file},
        )
    return result
