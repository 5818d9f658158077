"""`voxkin verify` and `voxkin identify`."""

from typing import Any

import click

import voxkin
from voxkin.cli import options
from voxkin.cli.compare import EXITS, population_line, show_decision
from voxkin.cli.output import show, table


@options.command("verify ann call.wav --channel B")
@click.argument("name")
@click.argument("audio")
@options.store
@options.channel
@options.false_accept_rate
@options.as_json
def verify(name: str, audio: str, store: str | None, as_json: bool, **others: Any) -> int:
    """Is AUDIO the enrolled NAME? Exits as `compare` does."""
    return show_decision(voxkin.Store(store, create=False).verify(name, audio, **others), as_json)


@options.command("identify call.wav --top 3")
@click.argument("audio")
@options.store
@click.option("--top", type=click.IntRange(1), default=5, help="How many speakers to rank.")
@options.channel
@options.false_accept_rate
@options.as_json
def identify(audio: str, store: str | None, as_json: bool, **others: Any) -> int:
    """Who is speaking? Exits with 0 (identified), 1 (unknown) or 3 (inconclusive)."""
    result = voxkin.Store(store, create=False).identify(audio, **others)
    meaning = result.speaker or result.reason or "nobody who is enrolled matches well enough"
    rows = [
        (f"  {each.name}", f"score {each.score:.2f}" if each.llr is None else f"llr {each.llr:.2f}")
        for each in result.ranking
    ]
    lines = [f"{result.decision}: {meaning}", *table(rows)]
    show(result, lines + [population_line(result)] * bool(result.population), as_json=as_json)
    return EXITS[result.decision]
