"""`voxkin diarize` and `voxkin group`."""

from pathlib import Path
from typing import Any

import click

import voxkin
from voxkin.cli import options
from voxkin.cli.output import show, table
from voxkin.files import STANDARD
from voxkin.outputs import note_inputs, reserve


@options.command(
    "diarize call.wav -o call.rttm", "diarize call.wav --store calls.db --plot call.png"
)
@click.argument("audio")
@options.output("Write the turns to this RTTM file, and print nothing.", required=False)
@options.speakers
@click.option("--store", metavar="FILE", help="Name the people who are enrolled in this store.")
@click.option("--plot", metavar="FILE", help="Draw a timeline, as PNG, SVG or PDF.")
@options.channel
@options.as_json
def diarize(
    audio: str,
    output: str | None,
    store: str | None,
    plot: str | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Who spoke when in AUDIO? People who talk at once are not told apart."""
    for path in filter(None, [output, plot]):
        reserve(path)
    note_inputs([(recording := voxkin.Recording.parse(audio)).path])
    found = (voxkin.Store(store, create=False) if store else voxkin).diarize(audio, **others)
    if plot:
        from voxkin.evaluation.plots import save_figure

        save_figure(found.plot(), plot)
    if output:
        found.save(output, Path(recording.path).stem)
    if as_json or not output:
        turns = [(f"{it.start:.2f}", f"{it.end:.2f}", found.label(it.person)) for it in found.turns]
        lines = [f"people: {found.people}", *table([("start", "end", "who"), *turns])]
        show(found, lines, as_json=as_json)


@options.command("group recordings/ -o speakers.csv")
@click.argument("recordings")
@options.output("The manifest to write; by default, standard output.", default=STANDARD)
@options.speakers
@options.model
@options.channel
@options.root
@options.long_run
def group(recordings: str, output: str, model: str | None, **others: Any) -> None:
    """Sort the RECORDINGS in a folder or a list by speaker, into a manifest for other commands."""
    from voxkin.jobs.group import write_manifest

    reserve(output)
    write_manifest(output, found := voxkin.group(recordings, model, **others))
    count = len({each.speaker for each in found})
    click.echo(f"{len(found):,} recordings seem to be of {count:,} speakers.", err=True)
