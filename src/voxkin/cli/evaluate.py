"""`voxkin eval` and `voxkin fuse`."""

from typing import Any

import click

import voxkin
from voxkin.cli import options
from voxkin.cli.output import show, table
from voxkin.outputs import reserve


@options.command("eval scores.txt --key key.txt --det det.png")
@click.argument("scores")
@click.option("--key", required=True, metavar="FILE", help="The trials, with their labels.")
@options.metadata
@click.option("--det", metavar="FILE", help="Draw a DET plot: .png, .svg or .pdf.")
@click.option("--report", metavar="FILE", help="Write a self-contained .html report.")
@click.option(
    "--p-target",
    type=float,
    default=0.01,
    show_default=True,
    help="The prior probability of a target, for the costs.",
)
@click.option(
    "--cost-miss", type=float, default=10, show_default=True, help="The cost of missing a target."
)
@click.option(
    "--cost-false-accept",
    type=float,
    default=1,
    show_default=True,
    help="The cost of accepting an impostor.",
)
@click.option(
    "--resamples",
    type=click.IntRange(0),
    default=1000,
    show_default=True,
    help="The size of the bootstrap that gives the intervals. 0 skips it.",
)
@options.as_json
def evaluate(
    scores: str,
    key: str,
    p_target: float,
    cost_miss: float,
    cost_false_accept: float,
    as_json: bool,
    **others: Any,
) -> None:
    """Measure SCORES against a key."""
    costs = voxkin.Costs(p_target, cost_miss, cost_false_accept)
    result = voxkin.evaluate(scores, key, costs=costs, **others)
    names = {
        "eer": "EER",
        "min_dcf": "minDCF",
        "act_dcf": "actDCF",
        "cllr": "Cllr",
        "min_cllr": "minCllr",
    }
    rows = []
    for field, name in names.items():
        shown = ("{:.2%}" if field == "eer" else "{:.3f}").format
        ends = map(shown, getattr(result.intervals, field, ()))
        rows.append((name, shown(getattr(result, field)), " to ".join(ends)))
    lines = [f"{result.targets:,} target and {result.nontargets:,} non-target trials", *table(rows)]
    lines.append(f"Cost: {costs}. actDCF and Cllr take the scores as log-likelihood ratios.")
    if result.intervals:
        hint = "; --metadata names the speakers" if result.resampled == "enrolments" else ""
        lines.append(f"95% intervals, from resampling the {result.resampled}{hint}.")
    show(result, lines, as_json=as_json)


@options.command("fuse a.txt b.txt -o fused.txt")
@click.argument("scores", nargs=-1, required=True)
@options.output("The fused scores to write.")
@options.metadata
def fuse(scores: tuple[str, ...], output: str, metadata: str | None) -> None:
    """Fuse any systems' SCORES by their three-fold normalised mean."""
    reserve(output)
    voxkin.write_scores(output, *voxkin.fuse(scores, metadata=metadata))
