"""The development lists that `../shared/speech/prepare` writes, and what their names say."""

import logging
from pathlib import Path

import numpy as np

import voxkin

logging.getLogger("voxkin").setLevel(logging.ERROR)  # its notes would break up the tables
BANDS, LENGTHS = ("wide", "phone"), ("long", "short")


class DevList:
    def __init__(self, trials: voxkin.Trials) -> None:
        self.trials, self.labels = trials, trials.labels
        sides = (trials.enroll_names, trials.enroll), (trials.test_names, trials.test)
        self.speakers = [np.array([Path(n).parts[1] for n in names])[at] for names, at in sides]

    @classmethod
    def read(cls, path: Path) -> DevList:
        return cls(voxkin.read_trials(path))

    def first_tests(self) -> DevList:
        """With one test from each session."""
        trials = self.trials
        first = np.char.endswith(trials.test_names, "test0.wav")
        kept, names = first[trials.test], np.array(trials.test_names)[first].tolist()
        columns = trials.enroll[kept], (first.cumsum() - 1)[trials.test[kept]], trials.labels[kept]
        return DevList(voxkin.Trials(trials.enroll_names, names, *columns))

    def score(self, model, **options) -> np.ndarray:
        return voxkin.score(self.trials, model, **options)

    def measure(self, scores):
        return voxkin.measure(scores, self.labels)

    def change(self, before, after) -> str:
        """The relative change of the EER, with its paired 95% interval over speakers."""
        change = voxkin.paired_change(before, after, self.labels, *self.speakers)
        return f"{change.relative:+.0%} ({change.interval[0]:+.0%} to {change.interval[1]:+.0%})"


def summary(curves, calibrated: bool) -> list[str]:
    """Each list's EER, their geometric mean, and the mean costs. A star marks a minCllr."""
    results = [voxkin.measure(*curve) for curve in curves]
    eers = np.array([100 * each.eer for each in results])
    costs = [(each.min_dcf, each.cllr if calibrated else each.min_cllr) for each in results]
    cells = [f"{each:.2f}" for each in (*eers, np.exp(np.log(eers).mean()), *np.mean(costs, 0))]
    return [*cells[:-1], cells[-1] + "*" * (not calibrated)]


def print_table(header: list[str], rows) -> None:
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
