"""Printing: results go to standard output, and notes and progress to standard error."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click

from voxkin.errors import VoxkinError

_REMEDIES = {
    "two_channels": "Choose one with --channel, or by adding :A or :B to the name",
    "two_voices": "Choose someone with --person, leave one out with --without, or add --force",
    "other_voice": "Add --force if you are sure",
}


def worded(value: object) -> object:
    """An error's text with the command line's remedy; anything else as it is."""
    return value.worded(_REMEDIES) if isinstance(value, VoxkinError) else value


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = record.msg % tuple(map(worded, record.args)) if record.args else record.msg
        print(text, file=sys.stderr)  # progress bars redirect it, to stay below


@contextmanager
def show_log() -> Iterator[None]:
    """Print the product's notes to standard error during a block."""
    log, handler = logging.getLogger("voxkin"), _Notes()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None] | None]:
    """A callback that draws progress, or None if standard error is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress, TaskID

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        tasks: dict[str, TaskID] = {}

        def update(stage: str, done: int, count: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=count)
            bars.update(tasks[stage], completed=done)
            if done == count:
                bars.remove_task(tasks.pop(stage))

        yield update


def show(result: object, lines: Sequence[str], *, as_json: bool) -> None:
    """Print the lines, or the result as JSON."""
    import msgspec

    click.echo(msgspec.json.encode(result).decode() if as_json else "\n".join(lines))


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The rows as lines, with their columns aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
