"""Measuring one system, with its plot and its report."""

import logging
from typing import TYPE_CHECKING, Any

from voxkin.arguments import explained
from voxkin.evaluation.bootstrap import RESAMPLES
from voxkin.evaluation.evaluation import Evaluation, evaluations
from voxkin.evaluation.keyed import Key, Scores, is_path, line_up, named
from voxkin.evaluation.metrics import DEFAULT_COSTS, Costs
from voxkin.evaluation.plots import det_figure, save_figure
from voxkin.files import PathLike
from voxkin.outputs import checked_run, reserve

if TYPE_CHECKING:
    from voxkin.model.model import Model

type _Model = Model | PathLike | None  # a model's kernels are not loaded unless there is a report
_log = logging.getLogger(__name__)


@explained
@checked_run()
def evaluate(
    scores_path: Scores,
    key_path: Key,
    *,
    metadata: PathLike | None = None,
    costs: Costs = DEFAULT_COSTS,
    resamples: int = RESAMPLES,
    seed: int = 0,
    det: PathLike | None = None,
    report: PathLike | None = None,
    model: _Model = None,
) -> Evaluation:
    """Measure a system's scores against their key.

    Parameters
    ----------
    scores_path : path or array
        A file's trials are matched by name, and extra ones ignored. An array is in the key's order.
    key_path : path, Trials or array
        The trials with their labels, or only a true for each target trial.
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
    model : Model or path, optional
        The model that gave the scores, or "builtin". The report then names it, draws its threshold,
        and checks the list against its calibration's speakers.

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
    keyed = line_up(named([scores_path]), key_path, metadata)
    ((result, _),) = evaluations(keyed, costs, resamples, seed)
    if det:
        save_figure(det_figure(keyed.curves, costs), det)
    if report:
        from voxkin.reports.validation import write_validation

        given: dict[str, Any] = {"Scores": scores_path, "Key": key_path, "Metadata": metadata}
        files = {role: file for role, file in given.items() if is_path(file)}
        for warning in write_validation(report, keyed, result, model, files, seed):
            _log.warning("%s", warning)
    return result
