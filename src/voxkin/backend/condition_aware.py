"""A calibration that was learnt over many populations, and follows each trial's conditions.

    llr = w₀·c + Σ softplus(wᵢ·c) sᵢ

The cues c say how alike and how unusual the two recordings' conditions are. They set the offset,
and the weight of each score s. No weight is negative, so a higher score never lowers a ratio.
"""

import numpy as np

from voxkin.arrays import Array
from voxkin.backend.calibration import Bounded, Calibration
from voxkin.backend.conditions import CHANNEL, WORDS
from voxkin.backend.evidence import Evidence
from voxkin.backend.neighbors import measures
from voxkin.backend.ratios import bounded, weighted

_SECONDS = 1.25, 80  # of speech: the range that cues are measured over


class ConditionAwareCalibration(Bounded, frozen=True, tag="condition-aware"):
    """For one pair of bands, of a model whose bands have `cue_subsystems`."""

    moments: Array  # (2, inputs): the mean and deviation of each of the `inputs`
    weights: Array  # (1 + cues, 1 + scores)
    channel_limit: float = 1e9  # the most agreement in the channel that the fit can vouch for
    # Where the first score is a raw cosine: its mean and deviation among impostors.
    impostors: tuple[float, ...] = ()

    def __call__(self, evidence: Evidence) -> Array:
        """Natural-log likelihood ratios. Past the `channel_limit`, a match is drawn towards 0."""
        standard = (inputs(evidence) - self.moments[0]) / self.moments[1]
        scores, cues = np.hsplit(standard, [self.weights.shape[1] - 1])
        ratios = bounded(weighted(scores, self.weights[0] + cues @ self.weights[1:]), self.bounds)
        excess = np.maximum(evidence.agreement[:, CHANNEL] - self.channel_limit, 0)
        drawn: Array = np.minimum(ratios, ratios / (1 + excess))
        return drawn

    def measures(self, evidence: Evidence) -> Array:
        """What a `NeighborCalibration` takes of each trial."""
        score = evidence.scores.mean(axis=1)  # of S-normed ones
        if self.impostors:
            score = (evidence.scores[:, 0] - self.impostors[0]) / self.impostors[1]
        return measures(score, self(evidence), evidence)


type AnyCalibration = Calibration | ConditionAwareCalibration


def inputs(evidence: Evidence) -> Array:
    """(trials, inputs): the normalised scores, the raw ones, and then the cues."""
    agreement, seconds = evidence.agreement, np.clip(evidence.seconds, *_SECONDS)
    squares, consistency = evidence.traits[:, :, :-1] + 1e-6, evidence.traits[:, :, -1]
    cosines = agreement / np.sqrt(squares.prod(axis=1))
    channel, lengths = agreement[:, CHANNEL], squares[:, :, CHANNEL]
    # The cosine that a recording would have with another of the same length, voice and condition.
    reliability = 1 - 1 / (1 + consistency * seconds)
    return np.column_stack(
        [
            evidence.scores,
            evidence.raw_scores,
            seconds**-0.5,
            reliability,
            np.sqrt((reliability + 0.02).prod(axis=1)),
            np.maximum(cosines, 0),
            np.log1p(2 * np.maximum(channel, 0)),
            np.log(np.maximum(lengths.sum(axis=1) - 2 * channel, 0) + 0.3),
            np.log(lengths).mean(axis=1),
            agreement[:, WORDS + 1 :],
        ]
    )
