"""`voxkin verify` and `voxkin identify`."""

from typing import Any

import click

import voxkin
from voxkin.cli import options
from voxkin.cli.compare import EXITS, people_lines, population_line, show_decision
from voxkin.cli.output import show, table


@options.command("verify ann call.wav --channel B")
@click.argument("name")
@click.argument("audio")
@options.store
@options.channel
@options.person()
@options.without
@options.false_accept_rate
@options.as_json
def verify(name: str, audio: str, store: str | None, as_json: bool, **others: Any) -> int:
    """Is AUDIO the enrolled NAME? Exits as `compare` does."""
    return show_decision(voxkin.Store(store, create=False).verify(name, audio, **others), as_json)


@options.command("identify call.wav --top 3", "identify call.wav --each")
@click.argument("audio")
@options.store
@click.option("--top", type=click.IntRange(1), default=5, help="How many speakers to rank.")
@click.option("--each", is_flag=True, help="Answer for each person in a conversation.")
@options.speakers
@options.channel
@options.person()
@options.without
@options.false_accept_rate
@options.as_json
def identify(
    audio: str, store: str | None, each: bool, speakers: int | None, as_json: bool, **others: Any
) -> int:
    """Who is speaking? Exits with 0 (someone is identified), 1 (unknown) or 3 (inconclusive)."""
    choice = {name: others.pop(name) for name in ("person", "without")}
    if any(choice.values()) if each else speakers:
        raise click.UsageError("--each takes --speakers, and neither --person nor --without")
    enrolled = voxkin.Store(store, create=False)
    if not each:
        result = enrolled.identify(audio, **choice, **others)
        heard = people_lines(result.turns, "" if result.ranking else "--each or --person")
        show(result, _lines(result) + heard * bool(result.turns), as_json=as_json)
        return EXITS[result.decision]
    people, lines = enrolled.identify_each(audio, speakers=speakers, **others), []
    for number, found in enumerate(people, 1):
        lines += [f"person {number}, from {found.turns[0].start:.1f} s on:", *_lines(found)]
    show(people, lines or ["inconclusive: the recording has no speech"], as_json=as_json)
    exits = {EXITS[found.decision] for found in people}
    return 0 if 0 in exits else max(exits, default=EXITS["inconclusive"])


def _lines(result: voxkin.Identification) -> list[str]:
    meaning = result.speaker or result.reason or "nobody who is enrolled matches well enough"
    rows = [
        (f"  {each.name}", f"score {each.score:.2f}" if each.llr is None else f"llr {each.llr:.2f}")
        for each in result.ranking
    ]
    population = [population_line(result)] if result.population else []
    return [f"{result.decision}: {meaning}", *table(rows), *population]
