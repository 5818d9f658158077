"""`voxkin calibrate`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

import voxkin
from voxkin.cli import options
from voxkin.cli.output import show, table
from voxkin.outputs import reserve

if TYPE_CHECKING:
    from voxkin.jobs.calibrate import CalibrationReport

_DATA = {
    "sessions": "labelled speakers with several sessions",
    "one session": "labelled speakers with one session each",
    "unlabelled": "unlabelled recordings, each of another person",
}
_METHODS = {
    "neighbors": "tests are now compared with these people too, whose voiceprints the model keeps",
    "refitted": "the calibration was refitted to these speakers",
    "kept": "the old calibration was kept, since no new one did better",
}


@options.command("calibrate callers/ -o mine.voxkin", "calibrate --store calls.db --undo")
@click.argument("data", required=False)
@options.output("The calibrated model to write.", required=False)
@options.model
@click.option("--store", metavar="FILE", help="Recalibrate this store's model, in place.")
@click.option("--undo", is_flag=True, help="Take back the store's last calibration.")
@options.false_accept_rate
@click.option(
    "--simulate-calls", is_flag=True, help="Calibrate the telephone band from wideband data."
)
@options.root
@options.as_json
@options.long_run
def calibrate(
    data: str | None,
    output: str | None,
    model: str | None,
    store: str | None,
    undo: bool,
    as_json: bool,
    **others: Any,
) -> None:
    """Fit the likelihood ratios and the threshold to the people in DATA, labelled or not."""
    if undo:
        if data or output or model or not store:
            raise click.UsageError("--undo takes --store, and nothing else")
        voxkin.Store(store, create=False).undo_calibration()
        return
    if not data or not (output or store) or (model and store):
        raise click.UsageError("give DATA and -o, with or without --model; or DATA and --store")
    # Loaded before the output is reserved, so that a model may be replaced by its own calibration.
    loaded = None if store else voxkin.Model.load(model)
    if output:
        reserve(output, model=True)
    speakers = voxkin.Store(store, create=False) if store else None
    calibrated, reports = voxkin.calibrate(data, speakers.model if speakers else loaded, **others)
    if output:
        calibrated.save(output)
    if speakers:
        speakers.recalibrate(calibrated)
    show(reports, _lines(reports), as_json=as_json)


def _lines(reports: Sequence[CalibrationReport]) -> list[str]:
    def changed(before: float | None, after: float | None, form: str) -> str:
        now = "none" if after is None else format(after, form)
        return now if before in (None, after) else f"{now} (was {before:{form}})"

    figures = "EER", "Cllr", "minCllr", "threshold", "accepted", "false accepts"
    rows = [("bands", "targets", "impostors", *figures)]
    rows += [
        (
            each.bands,
            f"{each.targets:,}",
            f"{each.nontargets:,}",
            f"{each.eer:.2%}",
            changed(each.previous_cllr, each.cllr, ".3f"),
            f"{each.min_cllr:.3f}",
            changed(None, each.threshold, ".2f"),
            changed(each.previous_true_accept_rate, each.true_accept_rate, ".0%"),
            changed(each.previous_false_accept_rate, each.false_accept_rate, ".2%"),
        )
        for each in reports
    ]
    return [
        f"The data was taken as {_DATA[reports[0].data]}.",
        *table(rows),
        *(f"{each.bands}: {_METHODS[each.method]}." for each in reports),
        *filter(None, dict.fromkeys(each.advice for each in reports)),
    ]
