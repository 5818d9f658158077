"""`voxkin eval` and `voxkin fuse`."""

from typing import Any

import click

import voxkin
from voxkin.cli import options
from voxkin.cli.output import show, table
from voxkin.outputs import reserve


@options.command(
    "eval scores.txt --key key.txt --det det.png",
    "eval old.txt new.txt --key key.txt --costs voxceleb",
)
@click.argument("scores", nargs=-1, required=True)
@click.option("--key", required=True, metavar="FILE", help="The trials, with their labels.")
@options.metadata
@click.option("--det", metavar="FILE", help="Draw a DET plot: .png, .svg or .pdf.")
@click.option("--report", metavar="FILE", help="Write a self-contained .html report.")
@click.option(
    "--model",
    metavar="MODEL",
    help="For the report: the model that gave the scores, or builtin.",
)
@click.option(
    "--costs", metavar="NAME", help="A preset: voxceleb, voxsrc, or NIST's from sre04 to sre24."
)
@click.option("--p-target", type=float, help="The prior of a target; by default 0.01.")
@click.option("--cost-miss", "miss", type=float, help="The cost of a miss; by default 10.")
@click.option(
    "--cost-false-accept",
    "false_accept",
    type=float,
    help="The cost of accepting an impostor; by default 1.",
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
    scores: tuple[str, ...], key: str, costs: str | None, as_json: bool, **others: Any
) -> None:
    """Measure SCORES against a key. Several systems are each compared with the first."""
    from voxkin.evaluation.metrics import NAMES, shown

    stated = {name: others.pop(name) for name in ("p_target", "miss", "false_accept")}
    stated = {name: value for name, value in stated.items() if value is not None}
    if costs and stated:
        raise click.UsageError("give --costs, or your own prior and costs, but not both")
    others["costs"] = voxkin.Costs.preset(costs) if costs else voxkin.Costs(**stated)
    if scores[1:]:
        if any([others.pop("report"), others.pop("model")]):
            raise click.UsageError("a report is of one system; --det draws several together")
        compared = voxkin.compare_systems(scores, key, **others)
        counts, *notes = compared.notes
        show(compared, [counts, *table(compared.rows), *notes], as_json=as_json)
        return
    result, rows = voxkin.evaluate(scores[0], key, **others), []
    for metric, name in NAMES.items():
        ends = (shown(metric, each) for each in getattr(result.intervals, metric, ()))
        rows.append((name, shown(metric, getattr(result, metric)), " to ".join(ends)))
    counts, *notes = result.notes
    show(result, [counts, *table(rows), *notes], as_json=as_json)


@options.command("fuse a.txt b.txt -o fused.txt")
@click.argument("scores", nargs=-1, required=True)
@options.output("The fused scores to write.")
@options.metadata
def fuse(scores: tuple[str, ...], output: str, metadata: str | None) -> None:
    """Fuse any systems' SCORES by their three-fold normalised mean."""
    reserve(output)
    voxkin.write_scores(output, *voxkin.fuse(scores, metadata=metadata))
