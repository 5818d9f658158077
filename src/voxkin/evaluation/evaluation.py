"""Scores judged against their key."""

from typing import Any

from msgspec.structs import asdict

from voxkin.evaluation.bootstrap import Intervals, Resampled, resample
from voxkin.evaluation.keyed import Keyed, Unit
from voxkin.evaluation.metrics import NAMES, Costs, Metrics, shown
from voxkin.markup import html_table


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
