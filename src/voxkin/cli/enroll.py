"""`voxkin enroll`, `voxkin speakers` and `voxkin remove`."""

import math
from typing import Any

import click

import voxkin
from voxkin.cli import options
from voxkin.cli.output import show, table


@options.command("enroll ann monday.wav friday.wav", "enroll --corpus customers/")
@click.argument("name", required=False)
@click.argument("audio", nargs=-1)
@click.option(
    "--corpus",
    metavar="PATH",
    help="Enrol everyone in this folder or manifest. In a flat folder, files name their speakers.",
)
@options.root
@options.store
@options.first_model
@options.channel
@options.person()
@options.without
@click.option(
    "--force", is_flag=True, help="Enrol even if it sounds like someone else, or like two people."
)
@options.as_json
@options.long_run
def enroll(
    name: str | None,
    audio: tuple[str, ...],
    corpus: str | None,
    root: str | None,
    store: str | None,
    model: str | None,
    as_json: bool,
    run: voxkin.Run,
    **others: Any,
) -> None:
    """Enrol NAME, or add to their enrolment; or enrol a whole corpus."""
    if corpus and name is None and others.pop("person") is None:
        found = voxkin.Store(store, model=model).enroll_all(corpus, root=root, run=run, **others)
        lines = [f"{len(found):,} speakers were enrolled."]
        if short := sum(bool(each.seconds_needed) for each in found):
            lines.append(
                f"{short:,} need more speech for dependable answers: see `voxkin speakers`."
            )
        show(found, lines, as_json=as_json)
        return
    if corpus or name is None or not audio:
        raise click.UsageError(
            "give a NAME and its AUDIO, or give --corpus, which takes no --person"
        )
    speaker = voxkin.Store(store, model=model).enroll(name, *audio, **others)
    lines = [f"{speaker.name}: {speaker.seconds:.1f} s of speech; recordings: {speaker.recordings}"]
    if speaker.seconds_needed:
        lines.append(f"Needs {math.ceil(speaker.seconds_needed)} s more for dependable answers.")
    show(speaker, lines, as_json=as_json)


@options.command("speakers --store calls.db", "speakers ann")
@click.argument("name", required=False)
@options.store
@options.as_json
def speakers(name: str | None, store: str | None, as_json: bool) -> None:
    """List the enrolled speakers, or the recordings of one NAME."""
    if name is not None:
        own = voxkin.Store(store, create=False).recordings(name)
        cells = [(each.id, f"{each.seconds:.1f}") for each in own]
        show(own, table([("recording", "seconds"), *cells]), as_json=as_json)
        return
    listed = voxkin.Store(store, create=False).speakers()
    rows = [
        (s.name, str(s.recordings), f"{s.seconds:.1f}", f"{s.seconds_needed:.1f}") for s in listed
    ]
    show(listed, table([("name", "recordings", "seconds", "still needed"), *rows]), as_json=as_json)


@options.command("remove ann", "remove ann --recording 5f3a09c1d2e4")
@click.argument("name")
@click.option(
    "--recording", metavar="ID", help="Remove only this one, as `speakers NAME` lists it."
)
@options.store
def remove(name: str, recording: str | None, store: str | None) -> None:
    """Remove NAME from the store, leaving no trace in its file."""
    voxkin.Store(store, create=False).remove(name, recording=recording)
