"""Which of the enrolled speakers is this, if any?"""

from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np

from voxkin.model import Model
from voxkin.scorers.pairs import Pairs
from voxkin.verification.gallery import Gallery
from voxkin.verification.voiceprint import Voiceprint


class Candidate(msgspec.Struct, frozen=True):
    name: str
    llr: float | None
    score: float | None


class Identification(msgspec.Struct, frozen=True, kw_only=True):
    decision: Literal["identified", "unknown", "inconclusive"]
    speaker: str | None = None
    ranking: list[Candidate] = []
    threshold: float | None = None
    enrolled: int
    test_seconds: float
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.decision == "identified"


def identify(
    model: Model, names: Sequence[str], gallery: Gallery, test: Voiceprint, rate: float, top: int
) -> Identification:
    """A stranger has a chance with every enrolled speaker, so each gets a share of the rate."""
    blank = Identification(
        decision="inconclusive", enrolled=len(names), test_seconds=round(test.seconds, 2)
    )
    if test.reason or not names:
        reason = f"the recording {test.reason}" if names else "nobody is enrolled"
        return msgspec.structs.replace(blank, reason=reason)
    scored = gallery.score([test], Pairs.all(len(names), 1))
    order = np.argsort(-scored.fused(model.calibrations), kind="stable")[: max(top, 1)]
    decisions = [model.decide(scored, trial, rate / len(names)) for trial in order]
    ranking = [Candidate(names[n], d.llr, d.score) for n, d in zip(order, decisions, strict=True)]
    best = decisions[0]
    outcome: dict[str, object] = {"decision": "unknown"}
    if best.llr is None:
        outcome = {"reason": best.reason}
    elif best.threshold is None:
        outcome = {
            "reason": f"{len(names):,} speakers are more than the calibration can tell from "
            "strangers at this false-accept rate, so they are ranked and nobody is named"
        }
    elif best:
        outcome = {"decision": "identified", "speaker": ranking[0].name}
    return msgspec.structs.replace(blank, ranking=ranking, threshold=best.threshold, **outcome)
