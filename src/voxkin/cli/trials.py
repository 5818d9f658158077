"""`voxkin trials`."""

from typing import Any

import click

from voxkin.cli import options
from voxkin.files import STANDARD


@options.command("trials speakers/ -o key.txt --metadata people.csv")
@click.argument("data")
@options.output("The list to write; by default, standard output.", default=STANDARD)
@click.option(
    "--limit", type=click.IntRange(2), default=1_000_000, help="The most trials to write."
)
@click.option("--metadata", metavar="FILE", help="Also write the table that `eval` takes.")
@options.root
def trials(data: str, output: str, **others: Any) -> None:
    """Write a list of cross-session targets and same-gender impostors from DATA."""
    from voxkin.jobs.trials import list_trials

    list_trials(data, output, **others)
