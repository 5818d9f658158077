"""Commands that answer for one recording, and those that keep the enrolled speakers."""

import math
from typing import Any

import click

import voxkin
from voxkin.cli import options
from voxkin.cli.output import show, table

_EXITS = {"accept": 0, "identified": 0, "reject": 1, "unknown": 1, "inconclusive": 3}


def _answer(result: "voxkin.Decision", as_json: bool) -> int:
    meanings = {"accept": "the same speaker", "reject": "different speakers"}
    lines = [f"{result.decision}: {result.reason or meanings[result.decision]}"]
    if result.llr is not None:
        odds, side = math.exp(abs(result.llr)), "one speaker" if result.llr > 0 else "two speakers"
        threshold = "" if result.threshold is None else f", threshold {result.threshold:.2f}"
        times = f"{float(f'{odds:.2g}'):,g}"
        lines.append(f"llr {result.llr:.2f}{threshold}: {times} times as likely from {side}")
    elif result.score is not None:
        lines.append(f"raw score {result.score:.4f}")
    lines.append(f"speech: {result.enrollment_seconds:.1f} s and {result.test_seconds:.1f} s")
    show(result, lines, as_json=as_json)
    return _EXITS[result.decision]


@click.command()
@click.argument("a")
@click.argument("b")
@options.model
@options.channel
@options.false_accept_rate
@options.as_json
def compare(a: str, b: str, as_json: bool, **others: Any) -> int:
    """Are A and B the same speaker? Exits with 0 (accept), 1 (reject) or 3 (inconclusive)."""
    return _answer(voxkin.compare(a, b, **others), as_json)


@click.command()
@click.argument("name")
@click.argument("audio", nargs=-1, required=True)
@options.store
@options.first_model
@options.channel
@click.option("--force", is_flag=True, help="Even if it sounds like another or a second voice.")
@options.as_json
def enroll(
    name: str,
    audio: tuple[str, ...],
    store: str | None,
    model: str | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Enrol NAME, or add to their enrolment."""
    speaker = voxkin.Store(store, model=model).enroll(name, *audio, **others)
    lines = [f"{speaker.name}: {speaker.seconds:.1f} s of speech; recordings: {speaker.recordings}"]
    if speaker.seconds_needed:
        lines.append(f"Needs {math.ceil(speaker.seconds_needed)} s more for dependable answers.")
    show(speaker, lines, as_json=as_json)


@click.command()
@click.argument("name")
@click.argument("audio")
@options.store
@options.channel
@options.false_accept_rate
@options.as_json
def verify(name: str, audio: str, store: str | None, as_json: bool, **others: Any) -> int:
    """Is AUDIO the enrolled NAME? Exits as `compare` does."""
    return _answer(voxkin.Store(store, create=False).verify(name, audio, **others), as_json)


@click.command()
@click.argument("audio")
@options.store
@click.option("--top", type=click.IntRange(1), default=5, help="How many to rank.")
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
    show(result, [f"{result.decision}: {meaning}", *table(rows)], as_json=as_json)
    return _EXITS[result.decision]


@click.command()
@options.store
@options.as_json
def speakers(store: str | None, as_json: bool) -> None:
    """List the enrolled speakers."""
    listed = voxkin.Store(store, create=False).speakers()
    rows = [
        (s.name, str(s.recordings), f"{s.seconds:.1f}", f"{s.seconds_needed:.1f}") for s in listed
    ]
    show(listed, table([("name", "recordings", "seconds", "still needed"), *rows]), as_json=as_json)


@click.command()
@click.argument("name")
@options.store
def remove(name: str, store: str | None) -> None:
    """Remove NAME from the store, leaving no trace in its file."""
    voxkin.Store(store, create=False).remove(name)
