"""`voxkin compare`."""

from typing import Any

import click

import voxkin
from voxkin.cli import options
from voxkin.cli.output import show

EXITS = {"accept": 0, "identified": 0, "reject": 1, "unknown": 1, "inconclusive": 3}


def population_line(result: voxkin.Decision | voxkin.Identification) -> str:
    """Which people a ratio holds for."""
    others = f", with {result.neighbors} other voices" if result.neighbors else ""
    return f"population: {result.population}{others}"


def people_lines(turns: list[voxkin.Turn], choice: str) -> list[str]:
    """Who speaks when or, if the reason has said so, the options that would settle it."""
    from voxkin.model.diarization import who_speaks_when

    if choice:
        return [f"Choose someone with {choice}, or leave someone out with --without."]
    return [f"heard: {who_speaks_when(turns)}"]


def show_decision(result: voxkin.Decision, as_json: bool, choice: str = "--person") -> int:
    """Print a decision, and return its exit code."""
    from voxkin.model.strength import strength, times

    meanings = {"accept": "the same speaker", "reject": "different speakers"}
    lines = [f"{result.decision}: {result.reason or meanings[result.decision]}"]
    if result.llr is not None:
        side = "one speaker" if result.llr > 0 else "two speakers"
        threshold = "" if result.threshold is None else f", threshold {result.threshold:.2f}"
        odds = f"{times(result.llr, result.at_bound)} as likely from {side}"
        even = "about as likely from one speaker as from two"
        lines.append(f"llr {result.llr:.2f}{threshold}: {odds if strength(result.llr) else even}")
        lines.append(population_line(result))
    elif result.score is not None:
        lines.append(f"raw score {result.score:.4f}")
    lines.append(f"speech: {result.enrollment_seconds:.1f} s and {result.test_seconds:.1f} s")
    if turns := result.enrollment_turns or result.test_turns:
        lines += people_lines(turns, choice if result.score is None else "")
    show(result, lines, as_json=as_json)
    return EXITS[result.decision]


@options.command(
    "compare a.wav b.wav",
    "compare known-1.wav known-2.wav call.wav:B@10-40 --json",
    "compare a.wav b.wav --model campplus --report case.html",
)
@click.argument("audio", nargs=-1, required=True, metavar="A... B")
@options.model
@options.channel
@options.person("--person-a", "A")
@options.person("--person-b", "B")
@click.option("--without", metavar="AUDIO", help="Leave out the person in this recording.")
@options.false_accept_rate
@click.option("--report", metavar="FILE", help="Write an .html report of the evidence, for a case.")
@click.option(
    "--validation",
    metavar="SCORES",
    help="For the report: this model's scores of your validation trials, with --key.",
)
@click.option("--key", metavar="FILE", help="The validation trials, with their labels.")
@options.metadata
@options.as_json
def compare(
    audio: tuple[str, ...], person_a: Any, person_b: Any, as_json: bool, **others: Any
) -> int:
    """Are A and B the same speaker? A may be several recordings of one known speaker.

    It exits with 0 (accept), 1 (reject) or 3 (inconclusive).
    """
    *a, b = audio
    if not a:
        raise click.UsageError("give two recordings: the known one, and then the questioned one")
    case = {name: others.pop(name) for name in ("validation", "key", "metadata")}
    others["people"] = person_a, person_b
    if report := others.pop("report"):
        result = voxkin.report_case(a, b, report, **case, **others)
    elif any(case.values()):
        raise click.UsageError("--validation, --key and --metadata go with --report")
    else:
        result = voxkin.compare(a, b, **others)
    return show_decision(result, as_json, "--person-a or --person-b")
