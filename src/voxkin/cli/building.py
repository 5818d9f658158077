"""Commands that make models, and what goes in and out of them."""

from typing import Any

import click

import voxkin
from voxkin.cli import options
from voxkin.cli.output import show, table
from voxkin.files import STANDARD
from voxkin.outputs import reserve


@click.command()
@click.argument("data")
@options.output("The model file to write.")
@click.option("--system", default="default", help="One of `voxkin systems`.")
@click.option("--preset", type=click.Choice(["paper"]), help="Every step of the system's paper.")
@click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", help="Change a setting.")
@options.root
@options.long_run
def train(data: str, output: str, changes: tuple[str, ...], **others: Any) -> None:
    """Train a model on DATA: a folder of speakers, a manifest or a Kaldi directory."""
    if malformed := [change for change in changes if "=" not in change]:
        raise click.UsageError(f"--set takes KEY=VALUE, not {malformed[0]!r}")
    reserve(output, model=True)
    settings = dict(change.split("=", 1) for change in changes)
    voxkin.train(data, settings=settings, **others).save(output)


@click.command()
@click.argument("system", required=False)
@click.option("--rate", type=click.Choice([8000, 16000]), default=16000, help="Of the band.")
@click.option("--preset", type=click.Choice(["paper"]))
@options.as_json
def systems(system: str | None, rate: int, preset: str | None, as_json: bool) -> None:
    """List the systems, or the settings of one SYSTEM."""
    from voxkin.systems.registry import SYSTEMS, recipe_for

    if system is None:
        show(list(SYSTEMS), list(SYSTEMS), as_json=as_json)
    else:
        settings = recipe_for(system, rate, preset).listed()
        show(settings, table([(k, str(v)) for k, v in settings.items()]), as_json=as_json)


@click.command()
@click.argument("data")
@options.output("The calibrated model to write.", required=False)
@options.model
@click.option("--store", metavar="FILE", help="Recalibrate this store's model, in place.")
@options.false_accept_rate
@click.option("--simulate-calls", is_flag=True, help="Refit the telephone band from wideband data.")
@options.root
@options.as_json
@options.long_run
def calibrate(
    data: str,
    output: str | None,
    model: str | None,
    store: str | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Refit the likelihood ratios and the threshold on the labelled speech in DATA."""
    if not (output or store) or (model and store):
        raise click.UsageError("give -o, with or without --model; or give --store")
    speakers = voxkin.Store(store, create=False) if store else None
    # Loaded before the output is reserved, so that a model may be replaced by its own calibration.
    loaded = speakers.model if speakers else voxkin.Model.load(model)
    if output:
        reserve(output, model=True)
    calibrated, reports = voxkin.calibrate(data, loaded, **others)
    if output:
        calibrated.save(output)
    if speakers:
        speakers.recalibrate(calibrated)
    rows = [("bands", "targets", "impostors", "EER", "Cllr", "minCllr", "threshold", "accepted")]
    for each in reports:
        counts = f"{each.targets:,}", f"{each.nontargets:,}"
        figures = f"{each.eer:.2%}", f"{each.cllr:.3f}", f"{each.min_cllr:.3f}"
        threshold = "none" if each.threshold is None else f"{each.threshold:.2f}"
        rows.append((each.bands, *counts, *figures, threshold, f"{each.true_accept_rate or 0:.0%}"))
    show(reports, table(rows), as_json=as_json)


@click.command()
@click.argument("data")
@options.output("The list to write; by default, standard output.", default=STANDARD)
@click.option("--limit", type=click.IntRange(2), default=1_000_000, help="The most trials.")
@click.option("--metadata", metavar="FILE", help="Also write the table that `eval` takes.")
@options.root
def trials(data: str, output: str, **others: Any) -> None:
    """Write a list of cross-session targets and same-gender impostors from DATA."""
    from voxkin.jobs.listing import list_trials

    list_trials(data, output, **others)


def _exporter(name: str, what: str, *, embeddings: bool) -> click.Command:
    @click.command(name, help=f"Write the {what} of DATA: a recording, a folder or a list.")
    @click.argument("data")
    @options.output("An .ark, a .csv, or a folder (of HTK files if named *.htk).", folder=True)
    @options.model
    @click.option(
        "--rate", type=click.Choice([8000, 16000]), help="The band; by default the widest."
    )
    @options.root
    @options.long_run
    def command(data: str, output: str, **others: Any) -> None:
        from voxkin.jobs.exporting import export

        export(data, output, embeddings=embeddings, **others)

    return command


features = _exporter("features", "frames of features", embeddings=False)
embed = _exporter("embed", "embeddings", embeddings=True)
