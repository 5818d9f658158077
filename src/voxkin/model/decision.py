"""The answer to "is this the same speaker?"."""

from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from voxkin.markup import fields_table
from voxkin.model.diarization import Turn
from voxkin.model.gallery import TrialScores
from voxkin.model.rules import DecisionRules
from voxkin.model.weighing import Ratios

_SHARED_CONDITION = (
    "the voices are alike, but a shared room, line or text could explain that; other words or "
    "more speech may settle it"
)
_OTHER_VOICES = ", as may calibrating on ten other people's recordings from the same place"


class Decision(msgspec.Struct, frozen=True, kw_only=True):
    """Whether two recordings are of one speaker, with the evidence. Only an accept is true.

    Attributes
    ----------
    decision : {"accept", "reject", "inconclusive"}
        The answer.
    llr : float or None
        The natural-log likelihood ratio of one speaker against two. It is None if the model is
        not calibrated, or if a recording could not be used.
    at_bound : bool
        Whether `llr` is as strong as the calibration data can support. The evidence is then at
        least that strong.
    threshold : float or None
        The least `llr` that is accepted. It is None if the calibration had too few trials for
        the false-accept rate.
    population : str or None
        The people that `llr` holds for: "the model's own", "the store's speakers", or the name of
        the data that the model was calibrated on.
    neighbors : int
        How many other voices from that population the test was compared with, at most 32.
    score : float or None
        The raw score, which is the mean over the model's subsystems, or a network's cosine.
    enrollment_seconds, test_seconds : float
        The amount of speech on each side.
    enrollment_turns, test_turns : list of Turn
        Who speaks when, on a side that holds several people.
    reason : str or None
        Why the answer is inconclusive, and what might settle it.

    Examples
    --------
    >>> result = voxkin.compare(f"{clips}-john-1.ogg", f"{clips}-cori-1.ogg")
    >>> result.decision, bool(result), result.llr < 0
    ('reject', False, True)
    """

    decision: Literal["accept", "reject", "inconclusive"]
    llr: float | None = None
    at_bound: bool = False
    threshold: float | None = None
    population: str | None = None
    neighbors: int = 0
    score: float | None = None
    enrollment_seconds: float
    test_seconds: float
    enrollment_turns: list[Turn] = []
    test_turns: list[Turn] = []
    reason: str | None = None

    def __bool__(self) -> bool:
        """True only for an accept, so that `if model.compare(a, b):` is safe."""
        return self.decision == "accept"

    def _repr_html_(self) -> str:
        return fields_table(asdict(self))


def voided(decision: Decision, reason: str) -> Decision:
    """The decision as inconclusive, and without its evidence, which `reason` makes meaningless."""
    evidence = {"llr": None, "at_bound": False, "population": None, "neighbors": 0, "score": None}
    return replace(decision, decision="inconclusive", reason=reason, **evidence)


def for_all(decisions: Sequence[Decision], doubt: str) -> Decision:
    """The answer for several people at once. Unless it is the same for each, `doubt` stands."""
    first, *others = decisions
    if not others:
        return replace(first, reason=first.reason and (doubt or first.reason))
    if first.decision == "inconclusive" or any(it.decision != first.decision for it in others):
        return replace(voided(first, doubt), threshold=None)
    return min(decisions, key=lambda each: abs(each.llr or 0))


def decide(
    scored: TrialScores, ratios: Ratios, trial: int, rules: DecisionRules, false_accept_rate: float
) -> Decision:
    """Compare one trial's ratio with the threshold for the rate."""
    evidence, usable = scored.evidence.where(np.array([trial])), scored.usable[trial]
    result = Decision(
        decision="inconclusive",
        score=float(scored.raw[trial]) if usable else None,
        enrollment_seconds=round(float(evidence.seconds[0, 0]), 2),
        test_seconds=round(float(evidence.seconds[0, 1]), 2),
    )
    if not usable:
        return replace(result, reason="there is too little speech")
    if (basis := ratios.bases.get(scored.bands(trial))) is None:
        return replace(result, reason="the model is not calibrated for such recordings")
    llr, threshold = float(ratios.llrs[trial]), basis.threshold(false_accept_rate)
    result = replace(
        result,
        llr=llr,
        at_bound=basis.calibration.is_at_bound(llr),
        threshold=threshold,
        population=basis.population,
        neighbors=basis.neighbors,
    )
    if threshold is not None and llr >= threshold:
        return replace(result, decision="accept")
    if llr < rules.reject_below:
        return replace(result, decision="reject")
    if threshold is None:
        reason = basis.why_no_threshold(false_accept_rate)
    elif basis.neighbors or basis.calibration(evidence.unshared())[0] < threshold:
        reason = "the voices are alike, but not enough to accept; more speech may settle it"
    else:
        reason = _SHARED_CONDITION + ("" if basis.calibration.population else _OTHER_VOICES)
    return replace(result, reason=reason)
