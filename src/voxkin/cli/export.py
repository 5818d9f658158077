"""`voxkin features` and `voxkin embed`."""

from typing import Any

import click

from voxkin.cli import options


def _exporter(name: str, what: str, *, embeddings: bool) -> click.Command:
    @options.command(
        f"{name} speakers/ -o {name}.ark",
        help=f"Write the {what} of DATA: a recording, a folder or a list.",
    )
    @click.argument("data")
    @options.output("An .ark, a .csv, or a folder (of HTK files if named *.htk).", folder=True)
    @options.model
    @click.option(
        "--rate",
        type=click.Choice([8000, 16000]),
        help="The band to use, by its sampling rate. By default it is the widest.",
    )
    @options.root
    @options.long_run
    def command(data: str, output: str, **others: Any) -> None:
        from voxkin.jobs.export import export

        export(data, output, embeddings=embeddings, **others)

    return command


features = _exporter("features", "frames of features", embeddings=False)
embed = _exporter("embed", "embeddings", embeddings=True)
