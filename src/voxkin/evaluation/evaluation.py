"""A score file judged against its key."""

from typing import Any

from msgspec.structs import asdict

from voxkin.arguments import explained
from voxkin.evaluation.bootstrap import RESAMPLES, Intervals, Resampled, resample
from voxkin.evaluation.keyed import Key, Keyed, Scores, Unit, is_path, line_up, named
from voxkin.evaluation.metrics import DEFAULT_COSTS, NAMES, Costs, Metrics, shown
from voxkin.evaluation.plots import det_figure, save_figure
from voxkin.evaluation.report import write_report
from voxkin.files import PathLike
from voxkin.markup import html_table
from voxkin.outputs import checked_run, reserve


class Evaluation(Metrics, frozen=True):
    """The metrics and how they were found. Too few speakers give no `intervals`."""

    trials: int
    targets: int
    nontargets: int
    costs: Costs
    intervals: Intervals | None
    resampled: Unit
    resamples: int

    def cell(self, metric: str) -> str:
        """One metric with its interval, as people read it."""
        ends = " to ".join(shown(metric, each) for each in getattr(self.intervals, metric, ()))
        return shown(metric, getattr(self, metric)) + (ends and f" ({ends})")

    @property
    def notes(self) -> list[str]:
        """What the figures rest on."""
        notes = [
            f"{self.targets:,} target and {self.nontargets:,} non-target trials",
            f"Cost: {self.costs}. actDCF and Cllr take the scores as log-likelihood ratios.",
        ]
        hint = "; metadata would name the speakers" * ("speakers" not in self.resampled)
        intervals = f"95% intervals, from resampling the {self.resampled}{hint}."
        return notes + [intervals] * bool(self.intervals)

    def _repr_html_(self) -> str:
        rows = [(name, self.cell(metric)) for metric, name in NAMES.items()]
        return html_table([], rows, "{}. {}".format(self.notes[0], " ".join(self.notes[1:])))


def evaluations(
    keyed: Keyed, costs: Costs, resamples: int, seed: int
) -> list[tuple[Evaluation, Resampled]]:
    """Each system's, from the same draws."""
    scores, labels = keyed.scores.values(), keyed.labels
    found = resample(scores, labels, *keyed.sides, costs=costs, resamples=resamples, seed=seed)
    basis: dict[str, Any] = {
        "trials": len(labels),
        "targets": int(labels.sum()),
        "nontargets": int((~labels).sum()),
        "costs": costs,
        "resampled": keyed.unit,
        "resamples": resamples,
    }
    return [(Evaluation(**asdict(it.metrics), **basis, intervals=it.intervals), it) for it in found]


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
        files: dict[str, Any] = {"Scores": scores_path, "Key": key_path, "Metadata": metadata}
        write_report(
            report,
            keyed.trials,
            next(iter(keyed.scores.values())),
            keyed.labels,
            metrics=result,
            intervals=result.intervals,
            costs=costs,
            facts=keyed.facts,
            bootstrap=f"{resamples:,} resamples of the {result.resampled}, with seed {seed}",
            files={role: file for role, file in files.items() if is_path(file)},
        )
    return result
