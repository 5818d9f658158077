"""The strength of the evidence in one case, with all that it rests on. It gives no verdict."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from voxkin.arguments import explained
from voxkin.audio.reading import describe, rereadable
from voxkin.audio.signal import Source
from voxkin.errors import ModelError, SettingsError
from voxkin.evaluation import plots
from voxkin.evaluation.keyed import Key, Scores, is_path, line_up, named
from voxkin.evaluation.metrics import measure
from voxkin.evaluation.validation import Validation
from voxkin.files import PathLike
from voxkin.frontend.inputs import FEATURES
from voxkin.markup import html_table
from voxkin.model.comparing import Compared, compared, known_sources
from voxkin.model.decision import Decision
from voxkin.model.model import Model, as_model, checked_rate
from voxkin.model.strength import SCALE, strength, times
from voxkin.model.voices import Person, Reading
from voxkin.model.weighing import OWN_POPULATION
from voxkin.outputs import checked_run, reserve
from voxkin.reports import document
from voxkin.reports.checks import list_warnings, rescored
from voxkin.reports.document import facts_table, figure, paragraph, section
from voxkin.reports.exhibits import exhibit

_TEN = math.log(10)
_TRAITS = (  # those of `Evidence.outline`, and whether a low value is unlike the calibration too
    ("Seconds of known speech", True),
    ("Seconds of questioned speech", True),
    ("How unusual the known room or line is", False),
    ("How unusual the questioned room or line is", False),
    ("How alike the two rooms or lines are", False),
)


@explained
@checked_run()
def report_case(
    known: Source | Iterable[Source],
    questioned: Source,
    path: PathLike,
    *,
    model: Model | PathLike | None = None,
    channel: int | None = None,
    people: tuple[Person, Person] = (None, None),
    without: Source | None = None,
    false_accept_rate: float | None = None,
    validation: Scores | None = None,
    key: Key | None = None,
    metadata: PathLike | None = None,
) -> Decision:
    """Compare recordings, and write a page that states the strength of the evidence.

    Parameters
    ----------
    known, questioned : path, Recording, bytes, binary file or (samples, rate)
        The known recording, or a list of them, and the questioned one.
    path : path
        The .html file to write.
    model : Model or path, optional
        A calibrated model of audio. By default it is the built-in one.
    channel : int, optional
        The channel to take from files that have several, counted from 0.
    people : pair of int, "all" or None
        The person to take from each side, as for `compare`.
    without : path, Recording, bytes, binary file or (samples, rate), optional
        A recording of someone to leave out, as for `compare`.
    false_accept_rate : float, optional
        For the decision that is returned. It changes nothing in the report.
    validation, key : path or array, optional
        This model's scores of your validation trials, and their key, as `evaluate` takes them.
        Without them, the report shows the left-out trials of the model's calibration.
    metadata : path, optional
        A table of the validation's speakers and genders.

    Returns
    -------
    Decision
        As `compare` gives it. The report holds its evidence, but not its answer.

    Raises
    ------
    VoxkinError
        If a file cannot be read or written, or the model is not calibrated.
    """
    reserve(path)
    if (validation is None) != (key is None):
        raise SettingsError("a validation needs both its scores and its key")
    if not (loaded := as_model(model)).calibrations or loaded.bands[0].kind is FEATURES:
        raise ModelError("a case report needs a calibrated model of audio")
    *sources, asked = map(rereadable, [*known_sources(known), questioned])
    rate, reading = checked_rate(loaded, false_accept_rate), Reading(channel=channel)
    found = compared(loaded, sources, asked, reading, people, without, rate)
    provenance = document.model_facts(loaded, model)
    if without is not None:
        provenance["Left out"] = f"the person who speaks in {describe(without)}"
    own = record = loaded.validations.get(found.scored.bands(0))
    warnings: list[str] = []
    if validation is not None:
        record, warnings = _given(loaded, found.scored.bands(0), validation, key, metadata)
        files: dict[str, Any] = {"Validation": validation, "Key": key, "Metadata": metadata}
        provenance |= {
            f"{n}'s SHA-256": document.file_digest(it) for n, it in files.items() if is_path(it)
        }
    sides = [(f"Known recording {n}", it, people[0]) for n, it in enumerate(sources, 1)]
    recordings = (
        document.part(title, facts_table(exhibit(it, channel, who, heard)))
        for (title, it, who), heard in zip(
            [*sides, ("Questioned recording", asked, people[1])], found.heard, strict=True
        )
    )
    parts = [
        _hypotheses(found.decision),
        *_evidence(loaded, found, record, own, warnings),
        section("Recordings", *recordings, kind="long"),
        section("What produced this", facts_table(provenance | {"Versions": document.versions()})),
    ]
    document.write_document(path, "Forensic voice comparison", parts)
    return found.decision


def _given(
    model: Model, bands: str, scores: Scores, key: Any, metadata: PathLike | None
) -> tuple[Validation, list[str]]:
    keyed = line_up(named([scores]), key, metadata)
    ((name, llrs),), (tested, warnings) = keyed.scores.items(), rescored(keyed, model)
    if tested and bands not in tested:
        warnings.append(f"The case is {document.bands_in_words(bands)}, and the validation is not.")
    warnings += list_warnings(keyed, measure(llrs, keyed.labels).eer, model)
    record = Validation.of(name, llrs, keyed.labels, keyed.sides[0])
    return replace(record, units=keyed.unit), warnings


def _hypotheses(decision: Decision) -> str:
    population = decision.population or "unknown"
    if population == OWN_POPULATION:
        population = "the people whom the model was calibrated on when it was made"
    hypotheses = {
        "Same speaker": "The known speaker speaks in the questioned recording.",
        "Different speakers": "Someone else speaks in it, of the same gender, and drawn from the "
        "relevant population.",
        "Population": population,
    }
    note = (
        "Whether that population and its recording conditions are the relevant ones for the case "
        "is a judgement for the examiner."
    )
    return section("Hypotheses", facts_table(hypotheses), paragraph(note))


def _evidence(
    model: Model,
    found: Compared,
    record: Validation | None,
    own: Validation | None,
    warnings: list[str],
) -> Iterator[str]:
    """`record` is the validation to show, and `own` that of the calibration's data."""
    if (llr := found.decision.llr) is None:
        cause = f"No likelihood ratio can be given: {found.decision.reason}."
        yield section("Strength of the evidence", paragraph(cause, "lead"))
        return
    interval, bounds = None, model.calibrations[found.scored.bands(0)].bounds
    if record:
        low, high = np.clip(record.interval(llr), *bounds).tolist()
        interval = low, high
    rows = _resemblance(found, own)
    yield _strength(found.decision, llr, interval, bounds / _TEN)
    yield document.cautions([*_doubts(found, llr, record, rows), *warnings])
    if record and interval:
        targets, others, units = record.counts
        facts = {
            "Data": record.name or "speakers who were held out of training",
            "Trials": f"{targets:,} of one speaker and {others:,} of two, "
            f"from {units:,} {record.units}",
            "Cllr": f"{record.cllr:.3f}, and {record.min_cllr:.3f} if ideally calibrated. At 1, "
            "the ratios say nothing.",
        }
        tippett = figure("Tippett plot", plots.draw_case, record.classes, llr, interval, width=8)
        yield section("Validation", facts_table(facts), tippett)
    header = ["", "This case", "Calibration", "Resembles it"]
    note = (
        "The ranges hold 99% of the calibration's trials. Rooms and lines are in the model's own "
        "units. Language, speaking style and the time between recordings are not measured."
    )
    unknown = paragraph("The model has no record of its calibration's data. Calibrate it again.")
    shown = html_table(header, rows) + paragraph(note) if rows else unknown
    yield section("Do the recordings resemble the calibration data?", shown, kind="figures")


def _strength(decision: Decision, llr: float, interval: Any, bounds: Any) -> str:
    sides = ["the same speaker", "different speakers"][:: 1 if llr > 0 else -1]
    words = "The findings are about as probable under either hypothesis, so they support neither."
    if strength(llr):
        words = (
            f"The findings are {times(llr, decision.at_bound)} as probable with {sides[0]} as with "
            f"{sides[1]}. That is {strength(llr)} support for {sides[0]}."
        )
    limits = "{:.2f} and {:.2f}".format(*bounds)
    facts = {
        "log₁₀ of the ratio": f"{llr / _TEN:.2f}",
        "95% interval": "{:.2f} to {:.2f}".format(*np.divide(interval, _TEN))
        if interval
        else "none",
        "At its bound": f"{'yes, so the evidence may be stronger' if decision.at_bound else 'no'}; "
        f"the calibration data supports values between {limits}",
    }
    scale = ", ".join(f"{word} from {least:,}" for least, word in SCALE)
    note = (
        "This is not the probability that the speakers are the same, which depends on the other "
        "evidence too. The interval spans the ratio, and what calibrating on resamples of the "
        f"validation makes of it. Support is {scale}."
    )
    return section(
        "Strength of the evidence", paragraph(words, "lead"), facts_table(facts), paragraph(note)
    )


def _resemblance(found: Compared, own: Validation | None) -> list[tuple[str, ...]]:
    if own is None or own.ranges is None:
        return []
    rows: list[tuple[str, ...]] = []
    values = zip(_TRAITS, found.scored.evidence.outline[0], own.ranges, strict=True)
    for (name, both_ways), value, (low, high) in values:
        if both_ways or high > low:  # a model without a condition embedder has only zeros
            is_alike = (low * 0.9 <= value <= high * 1.1) if both_ways else value <= high
            rows.append(
                (name, f"{value:.2f}", f"{low:.2f} to {high:.2f}", "yes" if is_alike else "NO")
            )
    return rows


def _doubts(
    found: Compared, llr: float, record: Validation | None, rows: list[tuple[str, ...]]
) -> Iterator[str]:
    if unlike := [row[0].lower() for row in rows if row[-1] != "yes"]:
        yield f"The recordings are unlike the calibration data in: {'; '.join(unlike)}."
    if found.decision.population == OWN_POPULATION:
        yield "The model was not calibrated for this case. Calibrate it on the relevant population."
    if len(found.scored.usable) > 1:
        yield "Several people speak, and none was chosen. This is the weakest of their ratios."
    if not record:
        yield "There is no validation, and so no interval. Give one, or calibrate the model again."
        return
    if record.cllr >= 1:
        yield "The validation's Cllr is 1 or more, so it does not show that the ratios are of use."
    if not record.quantiles.min() <= llr <= record.quantiles.max():
        yield "The ratio lies beyond all those in the validation, which so does not support it."
    if not record.across_sessions:
        yield "The validation has same-speaker trials within one session, which flatter it."
