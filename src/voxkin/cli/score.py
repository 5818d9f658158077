"""`voxkin score`."""

from typing import Any

import click

import voxkin
from voxkin.cli import options
from voxkin.outputs import reserve


@options.command("score key.txt -o scores.txt --model mine.voxkin")
@click.argument("trials")
@options.output("The scores to write: enrolment, test and score, between tabs.")
@options.model
@options.root
@click.option(
    "--enrollments", metavar="FILE", help="A list of the recordings of each enrolled model."
)
@click.option(
    "--recordings", metavar="FILE", help="A corpus that says which recording each id stands for."
)
@click.option(
    "--direction",
    type=click.Choice(["forward", "backward", "both"]),
    help="Score in this direction, and not the model's own. The scores are then raw.",
)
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
