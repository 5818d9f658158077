"""The answer to "is this the same speaker?"."""

from typing import Literal

import msgspec

from voxkin.errors import SettingsError
from voxkin.scores.calibration import Calibration


class Decision(msgspec.Struct, frozen=True, kw_only=True):
    decision: Literal["accept", "reject", "inconclusive"]
    llr: float | None = None  # the natural-log likelihood ratio
    threshold: float | None = None  # the least `llr` that is accepted
    score: float | None = None  # the raw score
    enrollment_seconds: float  # of speech
    test_seconds: float
    reason: str | None = None  # why it is inconclusive

    def __bool__(self) -> bool:
        """True only for an accept, so that `if model.compare(a, b):` is safe."""
        return self.decision == "accept"

    def voided(self, reason: str) -> "Decision":
        """Inconclusive, and without the evidence, which means nothing for this reason."""
        changes = {"decision": "inconclusive", "llr": None, "score": None, "reason": reason}
        return msgspec.structs.replace(self, **changes)


def checked_rate(false_accept_rate: float) -> float:
    if not 0 < false_accept_rate <= 0.5:
        raise SettingsError("the false-accept rate is a fraction above 0 and at most 0.5, as 0.01")
    return false_accept_rate


def judge(undecided: Decision, llr: float, calibration: Calibration, rate: float) -> Decision:
    """Accept from the threshold up. Reject only evidence that points to another speaker."""
    threshold = calibration.threshold(rate)
    decision, reason = "inconclusive", None
    if threshold is not None and llr >= threshold:
        decision = "accept"
    elif llr < 0:
        decision = "reject"
    elif threshold is None:
        lowest = calibration.rates[0]
        reason = f"the calibration cannot vouch for false-accept rates under {lowest:.2g}"
    else:
        reason = "the voices are alike, but not enough to accept; more speech may settle it"
    changes = {"decision": decision, "llr": llr, "threshold": threshold, "reason": reason}
    return msgspec.structs.replace(undecided, **changes)
