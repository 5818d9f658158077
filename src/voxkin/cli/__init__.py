"""The command line: parse, call, print. Heavy modules are imported inside the commands."""

import gc
import os
import sys

import click

from voxkin import interrupts
from voxkin.cli import (
    calibrate,
    compare,
    diarize,
    enroll,
    evaluate,
    export,
    score,
    serve,
    systems,
    train,
    trials,
    verify,
)
from voxkin.cli.output import show_log, worded
from voxkin.errors import VoxkinError
from voxkin.outputs import checked_run

_ERROR = 2  # 0, 1 and 3 are decisions, so nothing else may exit with those


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="voxkin")
def voxkin() -> None:
    """Is this the same speaker?"""


_MODULES = (
    calibrate,
    compare,
    diarize,
    enroll,
    evaluate,
    export,
    score,
    serve,
    systems,
    train,
    trials,
    verify,
)
for _module in _MODULES:
    for _command in vars(_module).values():
        if isinstance(_command, click.Command):
            voxkin.add_command(_command)


def run(arguments: list[str] | None = None) -> int:
    """Run a command in this process, and return its exit code."""
    try:
        with show_log(), checked_run():
            return int(voxkin.main(arguments, "voxkin", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
    except click.Abort:
        click.echo("Interrupted.", err=True)
    except Exception as error:
        if os.environ.get("VOXKIN_DEBUG"):
            raise
        kind = "" if isinstance(error, VoxkinError) else f"{type(error).__name__}: "
        if not isinstance(error.__cause__, BrokenPipeError):  # as when `head` has read enough
            click.echo(f"Error: {kind}{worded(error)}", err=True)
    return _ERROR


def main() -> None:
    """The `voxkin` program's entry point."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the work is threaded one level higher
    # Searching the many lasting objects of Numba for cycles would be much of a short run.
    gc.set_threshold(200_000)
    interrupts.repeat_lost()
    code = run()
    gc.freeze()
    sys.exit(code)
