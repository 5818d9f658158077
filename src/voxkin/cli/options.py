"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from voxkin.cli.output import progress_bars


def _parse_channel(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    from voxkin.data.recording import parse_channel

    return None if text is None else parse_channel(text)


def _parse_person(context: click.Context, option: click.Parameter, text: str | None) -> object:
    return text if text is None else "all" if text.lower() == "all" else click.IntRange(1)(text)


def person(name: str = "--person", of: str = "AUDIO") -> Callable[[Any], Any]:
    """An option that chooses one of the people in a recording."""
    what = f"The person to take from {of}, as `diarize` numbers them; or `all` as one voice."
    return click.option(name, metavar="N", callback=_parse_person, help=what)


def command(*examples: str, **settings: Any) -> Callable[[Any], click.Command]:
    """A command whose help ends with these examples, which start with its name."""
    lines = "".join(f"\n  voxkin {each}" for each in examples)
    heading = "Examples:" if len(examples) > 1 else "Example:"
    # Click rewraps a paragraph unless it starts with a backspace.
    return click.command(examples[0].split()[0], epilog=f"\b\n{heading}{lines}", **settings)


def output(what: str, *, folder: bool = False, **settings: Any) -> Callable[[Any], Any]:
    """The -o option, which is required unless `settings` say otherwise."""
    kind = click.Path(dir_okay=folder, readable=False, allow_dash=True)
    return click.option("-o", "--output", type=kind, help=what, **settings or {"required": True})


_MODEL = "a file, or a name that `voxkin models` lists. By default it is the built-in one."
model = click.option("--model", metavar="MODEL", help=f"The model: {_MODEL}")
first_model = click.option("--model", metavar="MODEL", help=f"The model for a new store: {_MODEL}")
store = click.option(
    "--store",
    metavar="FILE",
    help="The store; by default $VOXKIN_STORE, or one in your data folder.",
)
root = click.option(
    "--root",
    metavar="DIR",
    help="The folder that listed paths start from; by default the list's own.",
)
metadata = click.option(
    "--metadata", metavar="FILE", help="A table of each recording's speaker, gender and seconds."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
channel = click.option(
    "--channel",
    callback=_parse_channel,
    help="The channel of a stereo file: A, B, or a number from 1.",
)
without = click.option(
    "--without", metavar="NAME", help="An enrolled speaker to leave out, such as the agent."
)
speakers = click.option(
    "--speakers", type=click.IntRange(1), help="How many people there are; by default it is found."
)
false_accept_rate = click.option(
    "--false-accept-rate",
    type=float,
    help="The largest share of impostors to accept; by default the model's, 0.01.",
)


def long_run(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gather the options of a long run into a `run` argument, with progress bars."""

    @click.option(
        "--threads",
        type=click.IntRange(1, 1024),
        help="How many threads to use; by default one for each core.",
    )
    @click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    @click.option(
        "--cache",
        metavar="DIR",
        help="The folder of the cache; by default $VOXKIN_CACHE, or one in your cache folder.",
    )
    @click.option("--skip-bad", is_flag=True, help="Go on without unreadable recordings.")
    @wraps(command)
    def gathered(**options: Any) -> Any:
        from voxkin.jobs.run import Run

        chosen = {name: options.pop(name) for name in ("threads", "scheduler", "cache", "skip_bad")}
        with progress_bars() as progress:
            return command(run=Run(progress=progress, **chosen), **options)

    return gathered
