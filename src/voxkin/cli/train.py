"""`voxkin train`."""

from typing import Any

import click

import voxkin
from voxkin.cli import options
from voxkin.outputs import reserve


@options.command(
    "train speakers/ -o mine.voxkin",
    "train list.csv -o vq.voxkin --system vq-map --set components=512",
)
@click.argument("data")
@options.output("The model file to write.")
@click.option(
    "--system", default="default", help="The system to train, of those that `voxkin systems` lists."
)
@click.option(
    "--preset", type=click.Choice(["paper"]), help="Follow every step of the system's paper."
)
@click.option(
    "--set",
    "changes",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change a setting that `voxkin systems NAME` lists. It may be repeated.",
)
@options.root
@options.long_run
def train(data: str, output: str, changes: tuple[str, ...], **others: Any) -> None:
    """Train a model on DATA: a folder of speakers, a manifest or a Kaldi directory."""
    if malformed := [change for change in changes if "=" not in change]:
        raise click.UsageError(f"--set takes KEY=VALUE, not {malformed[0]!r}")
    reserve(output, model=True)
    settings = dict(change.split("=", 1) for change in changes)
    voxkin.train(data, settings=settings, **others).save(output)
