"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from voxkin.cli.output import progress_bars


def _parse_channel(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    from voxkin.data.recording import parse_channel

    return None if text is None else parse_channel(text)


def output(what: str, *, folder: bool = False, **settings: Any) -> Callable[[Any], Any]:
    kind = click.Path(dir_okay=folder, readable=False, allow_dash=True)
    return click.option("-o", "--output", type=kind, help=what, **settings or {"required": True})


model = click.option("--model", metavar="FILE", help="The model; by default the built-in one.")
first_model = click.option("--model", metavar="FILE", help="For a new store, not the built-in one.")
store = click.option(
    "--store", metavar="FILE", help="The store; by default $VOXKIN_STORE, or your own."
)
root = click.option(
    "--root", metavar="DIR", help="What listed paths start from; by default the list's folder."
)
metadata = click.option(
    "--metadata", metavar="FILE", help="A table of speakers, genders and seconds."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
channel = click.option(
    "--channel", callback=_parse_channel, help="The side of a call: A, B, or a number from 1."
)
false_accept_rate = click.option(
    "--false-accept-rate",
    type=float,
    help="The share of impostors to let in, at most.  [default: 0.01]",
)


def long_run(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gather the options of a long run into a `run` argument, with progress bars."""

    @click.option("--threads", type=click.IntRange(1, 1024), help="By default, one for each core.")
    @click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    @click.option("--cache", metavar="DIR", help="By default $VOXKIN_CACHE, or your cache folder.")
    @click.option("--skip-bad", is_flag=True, help="Go on without unreadable recordings.")
    @wraps(command)
    def gathered(**options: Any) -> Any:
        from voxkin.jobs.running import Run

        chosen = {name: options.pop(name) for name in ("threads", "scheduler", "cache", "skip_bad")}
        with progress_bars() as progress:
            return command(run=Run(progress=progress, **chosen), **options)

    return gathered
