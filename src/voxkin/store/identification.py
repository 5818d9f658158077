"""Which of the enrolled speakers is this, if any?"""

from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np

from voxkin.backend.pairs import Pairs
from voxkin.model.decision import decide
from voxkin.model.gallery import Gallery
from voxkin.model.model import Model
from voxkin.model.voiceprint import Voiceprint


class Candidate(msgspec.Struct, frozen=True):
    """An enrolled speaker in a ranking, with the `llr` and `score` that `verify` would give."""

    name: str
    llr: float | None
    score: float | None


class Identification(msgspec.Struct, frozen=True, kw_only=True):
    """Which of the enrolled speakers is speaking, if any. It is true only if somebody is named.

    Attributes
    ----------
    decision : {"identified", "unknown", "inconclusive"}
        The answer.
    speaker : str or None
        The name, if the decision is "identified".
    ranking : list
        The likeliest speakers first, each with a `name`, an `llr` and a raw `score`.
    threshold : float or None
        The least `llr` at which a speaker is named.
    enrolled : int
        How many speakers were searched.
    test_seconds : float
        The amount of speech in the recording.
    reason : str or None
        Why the answer is inconclusive.
    """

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
    if (cause := model.rules.why_unusable(test)) or not names:
        reason = f"the recording {cause}" if names else "nobody is enrolled"
        return msgspec.structs.replace(blank, reason=reason)
    scored = gallery.score([test], Pairs.all(len(names), 1))
    order = np.argsort(-scored.fused(model.calibrations), kind="stable")[: max(top, 1)]
    decisions = [
        decide(scored, trial, model.calibrations, model.rules, rate / len(names)) for trial in order
    ]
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
