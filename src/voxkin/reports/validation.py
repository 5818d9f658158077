"""A system's scores on a key, as a page."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from voxkin.arrays import Array
from voxkin.data.metadata import Facts
from voxkin.data.trials import Trials
from voxkin.evaluation import plots
from voxkin.evaluation.evaluation import Evaluation
from voxkin.evaluation.keyed import Keyed
from voxkin.evaluation.metrics import NAMES, Classes, Costs, measure, shown
from voxkin.files import PathLike
from voxkin.markup import html_table
from voxkin.model.model import Model, as_model
from voxkin.model.weighing import Basis
from voxkin.reports import document
from voxkin.reports.checks import list_warnings, rescored
from voxkin.reports.document import facts_table, figure, paragraph, section

_SECONDS = (2, 4, 8, 16, 32, 64)
_WORST = 10


def write_validation(
    path: PathLike,
    keyed: Keyed,
    result: Evaluation,
    given: Model | PathLike | None,
    files: Mapping[str, PathLike],
    seed: int,
) -> list[str]:
    """Write it, and return its warnings. `given` is the model, and `files` are by their roles."""
    model = None if given is None else as_model(given)
    bands, warnings = rescored(keyed, model) if model else (set(), [])
    warnings += list_warnings(keyed, result.eer, model)
    thresholds = _model_thresholds(model, bands) if model else {}
    thresholds = thresholds or {"Bayes, for these costs": result.costs.threshold}
    provenance = document.model_facts(model, given) if model else {"Model": "not named"}
    provenance["Bootstrap"] = f"{result.resamples:,} resamples, with seed {seed}"
    ((name, scores),), labels, costs = keyed.scores.items(), keyed.labels, result.costs
    summary = [["Value", *(shown(each, getattr(result, each)) for each in NAMES)]]
    if result.intervals:
        ends = ((shown(it, end) for end in getattr(result.intervals, it)) for it in NAMES)
        summary.append(["95% interval", *map(" – ".join, ends)])
    at_thresholds = [
        (
            what,
            f"{it:.2f}",
            f"{np.mean(scores[labels] < it):.2%}",
            f"{np.mean(scores[~labels] >= it):.2%}",
        )
        for what, it in thresholds.items()
    ]
    hashes = {
        role: f"{Path(it).name}; SHA-256 {document.file_digest(it)}" for role, it in files.items()
    }
    counts, *notes = result.notes
    trials = keyed.trials
    parts = [
        document.cautions(warnings),
        section(
            "Results",
            paragraph(f"{counts}. {' '.join(notes)}"),
            html_table(["", *NAMES.values()], summary),
            paragraph(
                "Scores and thresholds are natural logarithms (base e) of the likelihood ratio: "
                "divide by 2.303 for log₁₀. A Cllr of 1 or more means that they are of no use."
            ),
            html_table(["Threshold", "Value", "Misses", "False accepts"], at_thresholds),
            kind="figures",
        ),
        _plots(name, scores, labels, costs, thresholds),
        _breakdown("By gender", _genders(trials, keyed.facts), scores, labels, costs),
        _breakdown(
            "By the shorter recording", _durations(trials, keyed.facts), scores, labels, costs
        ),
        _worst("Lowest-scoring targets", trials, scores, np.where(labels, scores, np.inf)),
        _worst("Highest-scoring non-targets", trials, scores, np.where(labels, np.inf, -scores)),
        section(
            "What produced this",
            facts_table({**provenance, **hashes, "Versions": document.versions()}),
        ),
    ]
    document.write_document(path, f"Evaluation of {name}", parts)
    return warnings


def _model_thresholds(model: Model, bands: set[str]) -> dict[str, float]:
    """Those that it decides by, for these pairs of bands or, if none are known, for all."""
    found = {}
    for pair, calibration in model.calibrations.items():
        neighbors = len(model.populations[pair].voiceprints) if pair in model.populations else 0
        least = Basis(calibration, "", neighbors).threshold(model.false_accept_rate)
        if least is not None and (pair in bands or not bands):
            found[f"The model's, {document.bands_in_words(pair)}"] = least
    return found


def _plots(
    name: str, scores: Array, labels: Array, costs: Costs, thresholds: Mapping[str, float]
) -> str:
    classes = Classes.split(scores, labels)
    rows = [
        figure("Detection error trade-off", plots.draw_det, {name[-24:]: (scores, labels)}, costs)
        + figure("Score distributions", plots.draw_distributions, classes, thresholds),
        figure("Tippett plot", plots.draw_tippett, classes, thresholds)
        + figure("Applied probability of error", plots.draw_ape, classes),
    ]
    return "".join(f'<div class="pair">{each}</div>' for each in rows)


def _sides(trials: Trials, values: Mapping[str, Any], unknown: Any) -> tuple[Array, Array]:
    """Each trial's two values."""
    sides = (trials.enroll_names, trials.enroll), (trials.test_names, trials.test)
    enroll, test = (np.array([values.get(n, unknown) for n in names])[i] for names, i in sides)
    return enroll, test


def _genders(trials: Trials, facts: Mapping[str, Facts]) -> dict[str, Array]:
    codes = {name: {"f": 1, "m": 2}.get(fact.gender, 0) for name, fact in facts.items()}
    product = np.multiply(*_sides(trials, codes, 0))
    names = {1: "Both female", 4: "Both male", 2: "Mixed", 0: "Unknown"}
    return {name: product == code for code, name in names.items()}


def _durations(trials: Trials, facts: Mapping[str, Facts]) -> dict[str, Array]:
    known = {name: fact.seconds for name, fact in facts.items() if fact.seconds is not None}
    seconds = np.minimum(*_sides(trials, known, np.nan))
    bands = {f"{a}–{b} s": (a <= seconds) & (seconds < b) for a, b in pairwise((0, *_SECONDS))}
    return bands | {
        f"{_SECONDS[-1]} s or more": seconds >= _SECONDS[-1],
        "Unknown": np.isnan(seconds),
    }


def _breakdown(
    title: str, groups: Mapping[str, Array], scores: Array, labels: Array, costs: Costs
) -> str:
    if groups["Unknown"].all():
        return section(title, paragraph("This needs metadata for both sides of the trials."))
    rows = []
    for name, chosen in groups.items():
        counts = (chosen & labels).sum(), (chosen & ~labels).sum()
        figures = ["–"] * len(NAMES)
        if all(counts):
            metrics = measure(scores[chosen], labels[chosen], costs)
            figures = [shown(each, getattr(metrics, each)) for each in NAMES]
        if any(counts):
            rows.append([name, *(f"{count:,}" for count in counts), *figures])
    header = ["Trials", "Targets", "Non-targets", *NAMES.values()]
    return section(title, html_table(header, rows), kind="figures")


def _worst(title: str, trials: Trials, scores: Array, merit: Array) -> str:
    """The trials of least `merit`, which is infinite for those of the other class."""
    rows = [
        (
            trials.enroll_names[trials.enroll[i]],
            trials.test_names[trials.test[i]],
            f"{scores[i]:#.4g}",
        )
        for i in sorted(
            np.argpartition(merit, min(_WORST, len(merit) - 1))[:_WORST], key=merit.item
        )
        if merit[i] < np.inf
    ]
    return section(title, html_table(["Enrolment", "Test", "Score"], rows), kind="trials long")
