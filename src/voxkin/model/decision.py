"""The answer to "is this the same speaker?"."""

from collections.abc import Mapping
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from voxkin.backend.condition_aware import AnyCalibration
from voxkin.model.gallery import KINDS, TrialScores, band_pair
from voxkin.model.rules import DecisionRules

_SHARED_CONDITION = (
    "the voices are alike, but a shared room, line or text could explain that; other words, "
    "more speech, or calibrating the model on such recordings may settle it"
)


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
    score : float or None
        The raw score, which is the mean over the model's subsystems.
    enrollment_seconds, test_seconds : float
        The amount of speech on each side.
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
    score: float | None = None
    enrollment_seconds: float
    test_seconds: float
    reason: str | None = None

    def __bool__(self) -> bool:
        """True only for an accept, so that `if model.compare(a, b):` is safe."""
        return self.decision == "accept"


def voided(decision: Decision, reason: str) -> Decision:
    """The decision as inconclusive, and without its evidence, which `reason` makes meaningless."""
    return replace(
        decision, decision="inconclusive", llr=None, at_bound=False, score=None, reason=reason
    )


def decide(
    scored: TrialScores,
    trial: int,
    calibrations: Mapping[str, AnyCalibration],
    rules: DecisionRules,
    false_accept_rate: float,
) -> Decision:
    """Calibrate one trial's scores, and compare the ratio with the threshold for the rate."""
    evidence = scored.evidence.where(np.array([trial]))
    seconds, kinds, usable = evidence.seconds[0], scored.kinds[trial], scored.usable[trial]
    result = Decision(
        decision="inconclusive",
        score=float(evidence.scores.mean()) if usable else None,
        enrollment_seconds=round(float(seconds[0]), 2),
        test_seconds=round(float(seconds[1]), 2),
    )
    if not usable:
        return replace(result, reason="there is too little speech")
    if (calibration := calibrations.get(band_pair(*(KINDS[each] for each in kinds)))) is None:
        which = " for audio of this bandwidth" if calibrations else ""
        return replace(result, reason=f"the model is not calibrated{which}")
    llr = float(calibration(evidence)[0])
    threshold = calibration.threshold(false_accept_rate)
    result = replace(result, llr=llr, at_bound=calibration.is_at_bound(llr), threshold=threshold)
    if threshold is not None and llr >= threshold:
        return replace(result, decision="accept")
    if llr < rules.reject_below:
        return replace(result, decision="reject")
    if threshold is None:
        lowest = calibration.rates[0]
        reason = f"the calibration had too few trials for false-accept rates under {lowest:.2g}"
    elif calibration(evidence.unshared())[0] >= threshold:
        reason = _SHARED_CONDITION
    else:
        reason = "the voices are alike, but not enough to accept; more speech may settle it"
    return replace(result, reason=reason)
