"""Commands on lists of trials and their scores."""

from typing import Any

import click

import voxkin
from voxkin.cli import options
from voxkin.cli.output import show, table
from voxkin.outputs import reserve


@click.command()
@click.argument("trials")
@options.output("The scores to write: enrolment, test and score, between tabs.")
@options.model
@options.root
@click.option("--enrollments", metavar="FILE", help="Lists the recordings of each enrolled model.")
@click.option("--recordings", metavar="FILE", help="Says what the list's ids stand for.")
@click.option("--direction", type=click.Choice(["forward", "backward", "both"]))
@click.option("--submission", is_flag=True, help="Write an SRE 2006 submission instead.")
@options.channel
@options.long_run
def score(trials: str, output: str, model: str | None, submission: bool, **others: Any) -> None:
    """Score a list of TRIALS."""
    from voxkin.data.score_files import write_submission

    reserve(output)
    listed, loaded = voxkin.read_trials(trials), voxkin.Model.load(model)
    if submission and (others["direction"] or not loaded.calibrations):
        raise click.UsageError("a submission holds decisions, which need the model's calibration")
    scores = voxkin.score(listed, loaded, **others)
    if submission:
        write_submission(output, listed, scores, voxkin.Costs().threshold)
    else:
        voxkin.write_scores(output, listed, scores)


@click.command("eval")
@click.argument("scores")
@click.option("--key", required=True, metavar="FILE", help="The trials, with their labels.")
@options.metadata
@click.option("--det", metavar="FILE", help="Draw a DET plot: .png, .svg or .pdf.")
@click.option("--report", metavar="FILE", help="Write a self-contained .html report.")
@click.option("--p-target", type=float, default=0.01, show_default=True)
@click.option("--cost-miss", type=float, default=10, show_default=True)
@click.option("--cost-false-accept", type=float, default=1, show_default=True)
@click.option("--resamples", type=click.IntRange(0), default=1000, show_default=True)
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


@click.command()
@click.argument("scores", nargs=-1, required=True)
@options.output("The fused scores to write.")
@options.metadata
def fuse(scores: tuple[str, ...], output: str, metadata: str | None) -> None:
    """Fuse any systems' SCORES by their three-fold normalised mean."""
    reserve(output)
    voxkin.write_scores(output, *voxkin.fuse(scores, metadata=metadata))
