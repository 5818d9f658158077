"""`voxkin calibrate`."""

from typing import Any

import click

import voxkin
from voxkin.cli import options
from voxkin.cli.output import show, table
from voxkin.outputs import reserve


@options.command("calibrate speakers/ -o mine.voxkin")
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
