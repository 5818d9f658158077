"""An evaluation as one HTML page that runs no script and loads nothing."""

import hashlib
import io
import platform
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import astuple

from voxkin.arrays import Array
from voxkin.data.metadata import Facts
from voxkin.data.trials import Trials
from voxkin.errors import SettingsError
from voxkin.evaluation import plots
from voxkin.evaluation.bootstrap import Intervals
from voxkin.evaluation.metrics import Classes, Costs, Metrics, measure
from voxkin.files import PathLike
from voxkin.outputs import open_output

METRICS = ("EER", "minDCF", "actDCF", "Cllr", "minCllr")
FORMATS = (".2%", ".3f", ".3f", ".3f", ".3f")
SECONDS = (2, 4, 8, 16, 32, 64)
WORST = 10

HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem } h2 { font-size: 1.15rem; margin: 2rem 0 .5rem }
p, figcaption { color: #555 } figure { margin: 0 } svg { width: 100%; height: auto }
.plots { display: grid; gap: 0 2rem;
  grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)) }
.table { overflow-x: auto } table { border-collapse: collapse; width: 100% }
th, td { padding: .3rem .8rem .3rem 0; text-align: left; border-bottom: 1px solid #ddd }
td { font-variant-numeric: tabular-nums } th { border-color: #888 }
</style>"""


def write_report(
    path: PathLike,
    trials: Trials,
    scores: Array,
    labels: Array,
    *,
    metrics: Metrics,
    intervals: Intervals | None,
    costs: Costs,
    facts: Mapping[str, Facts],
    bootstrap: str,
    files: Mapping[str, PathLike],
) -> None:
    """`bootstrap` says how the intervals were drawn; `files` are by role, among them "Scores"."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise SettingsError(f"{path}: a report's name must end in .html")
    title = escape(f"Evaluation of {Path(files['Scores']).name}")
    summary = [["Value", *map(format, astuple(metrics)[:5], FORMATS, strict=True)]]
    if intervals:
        pairs = zip(astuple(intervals), FORMATS, strict=True)
        summary.append(["95% interval", *(f"{a:{spec}} – {b:{spec}}" for (a, b), spec in pairs)])
    settings = [
        ("Target prior", costs.p_target),
        ("Costs of a miss and a false accept", f"{costs.miss:g} and {costs.false_accept:g}"),
        ("Intervals", bootstrap if intervals else "none: too few speakers or resamples"),
        *((name, version(name)) for name in ("Voxkin", "NumPy", "SciPy", "Matplotlib")),
        ("Python", platform.python_version()),
    ]
    parts = [
        f"{HEAD}<title>{title}</title><h1>{title}</h1>",
        f"<p>{labels.sum():,} target and {(~labels).sum():,} non-target trials. The DCF is {costs}."
        " actDCF, Cllr and the threshold read scores as natural-log likelihood ratios, and mean"
        " little for uncalibrated ones.</p>",
        _table("Results", ["", *METRICS], summary),
        _plots(Path(files["Scores"]).name, scores, labels, costs),
        _breakdown("By gender", _genders(trials, facts), scores, labels, costs),
        _breakdown("By the shorter recording", _durations(trials, facts), scores, labels, costs),
        _worst("Lowest-scoring targets", trials, scores, np.where(labels, scores, np.inf)),
        _worst("Highest-scoring non-targets", trials, scores, np.where(labels, np.inf, -scores)),
        _table("Settings and versions", ["Name", "Value"], settings),
        _table(
            "Files",
            ["Role", "Name", "SHA-256"],
            [(role, Path(file).name, _sha256(Path(file))) for role, file in files.items()],
        ),
    ]
    with open_output(path) as page:
        page.write("\n".join(parts).encode(errors="replace"))


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "\n".join([row("th", header), *(row("td", cells) for cells in rows)])
    return f'<h2>{title}</h2><div class="table"><table>{body}</table></div>'


def _plots(name: str, scores: Array, labels: Array, costs: Costs) -> str:
    def plot(title: str, draw: Callable[..., None], *arguments: Any) -> str:
        figure, svg = plots.new_figure(5, 4.5), io.StringIO()
        draw(figure.add_subplot(), *arguments)
        plots.write_figure(figure, svg, "svg")
        return f"<figure><h2>{title}</h2><svg{svg.getvalue().partition('<svg')[2]}</figure>"

    classes = Classes.split(scores, labels)
    figures = [
        plot("Detection error trade-off", plots.draw_det, {name: (scores, labels)}, costs),
        plot("Score distributions", plots.draw_distributions, classes, costs.threshold),
        plot("Tippett plot", plots.draw_tippett, classes, costs.threshold),
        plot("Applied probability of error", plots.draw_ape, classes),
    ]
    return f'<div class="plots">{"".join(figures)}</div>'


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
    bands = {f"{a}–{b} s": (a <= seconds) & (seconds < b) for a, b in pairwise((0, *SECONDS))}
    return bands | {
        f"{SECONDS[-1]} s or more": seconds >= SECONDS[-1],
        "Unknown": np.isnan(seconds),
    }


def _breakdown(
    title: str, groups: Mapping[str, Array], scores: Array, labels: Array, costs: Costs
) -> str:
    if groups["Unknown"].all():
        return f"<h2>{title}</h2><p>This needs metadata for both sides of the trials.</p>"
    rows = []
    for name, chosen in groups.items():
        counts = (chosen & labels).sum(), (chosen & ~labels).sum()
        figures = ["–"] * len(METRICS)
        if all(counts):
            metrics = measure(scores[chosen], labels[chosen], costs)
            figures = list(map(format, astuple(metrics), FORMATS, strict=True))
        if any(counts):
            rows.append([name, *(f"{count:,}" for count in counts), *figures])
    return _table(title, ["Trials", "Targets", "Non-targets", *METRICS], rows)


def _worst(title: str, trials: Trials, scores: Array, merit: Array) -> str:
    """The trials of least `merit`, which is infinite for those of the other class."""
    rows = [
        (
            trials.enroll_names[trials.enroll[i]],
            trials.test_names[trials.test[i]],
            f"{scores[i]:#.4g}",
        )
        for i in sorted(np.argpartition(merit, min(WORST, len(merit) - 1))[:WORST], key=merit.item)
        if merit[i] < np.inf
    ]
    return _table(title, ["Enrolment", "Test", "Score"], rows)


def _sha256(path: Path) -> str:
    if not path.is_file():
        return "none: a pipe cannot be read twice"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
