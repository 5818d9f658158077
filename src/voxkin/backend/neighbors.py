"""Judging a trial by the test's scores against other voices from the user's own population.

Whatever raises a stranger's score there, such as a room, a line or a text, raises theirs too. This
is adaptive T-norm, with the weight of the normalised score learnt over many populations:

    llr = w₀·c + Σ softplus(wᵢ·c) sᵢ

The scores s are the plain ratio, and the trial's lead over its neighbours. The cues c say how many
neighbours there are and how like the test, so that few or foreign ones count for little.
"""

import numpy as np

from voxkin.arrays import Array
from voxkin.backend.conditions import CHANNEL, WORDS
from voxkin.backend.evidence import Evidence
from voxkin.backend.ratios import weighted
from voxkin.settings import Settings

# `recipes/neighbors.py` fitted these to the default system. A row for each cue.
_DEFAULT_WEIGHTS = (
    (-2.341, 1.484, -1.549, 2.219),  # the constant
    (0.143, -0.023, 0.053, -1.227),  # how far out the near neighbours are
    (-2.547, -1.238, -5.611, -3.299),  # how few the others are
    (1.356, -0.196, 2.737, -1.355),  # their mean score
    (-0.282, -0.182, 0.091, 0.25),  # the near ones' plain ratio
    (-1.159, -0.933, -0.248, -0.547),  # the deviation of the scores
    (-0.41, -4.864, 0.115, 0.05),  # the brevity of the enrolment
    (2.733, 0.065, 1.132, -0.166),  # that of the test
    (-0.384, 0.19, -0.415, -0.078),  # the lead in channel agreement
    (-1.166, -0.013, -0.275, -0.029),  # that in the words
)


def measures(scores: Array, llrs: Array, evidence: Evidence) -> Array:
    """(trials, 4): the score in impostors' deviations, the plain ratio, and two agreements."""
    channel, words = evidence.agreement[:, [CHANNEL, WORDS]].clip(0).T
    return np.column_stack([scores, llrs, np.log1p(2 * channel), words])


class NeighborCalibration(Settings, frozen=True):
    """Ranks count from the other voice that scores highest against the test."""

    weights: tuple[tuple[float, ...], ...] = _DEFAULT_WEIGHTS  # (cues, 1 + scores)
    set_aside: int = 2  # ranks that may be the test's own speaker, under any name
    near: int = 5  # the last rank of the near neighbours
    most: int = 32
    most_counted: int = 1500  # the largest population that the weights were fitted on
    seconds: tuple[float, float] = (1.25, 80)  # of speech: the range that cues are measured over
    lowest_rate: float = 1e-4
    least_slope: float = 0.64  # of a threshold, against −ln(rate)
    tail_allowance: float = 1.65  # impostors pass x at a rate under exp(−x − this)

    def __call__(self, own: Array, neighborhoods: Array, count: int, seconds: Array) -> Array:
        """Unbounded log ratios. The arguments are as for `inputs`."""
        scores, cues = self.inputs(own, neighborhoods, count, seconds)
        return weighted(scores, cues @ np.array(self.weights))

    def threshold(self, false_accept_rate: float) -> float | None:
        """The least ratio to accept, or None if the rate is too low to have been checked."""
        if false_accept_rate < self.lowest_rate:
            return None
        plain = -float(np.log(false_accept_rate))
        return max(self.least_slope * plain, plain - self.tail_allowance)

    def neighborhoods(self, others: Array) -> Array:
        """(rows, 6) from the (rows, people, 4) `measures` of others, which are NaN if left out.

        They are the near neighbours' mean measures, and the mean and deviation of all the scores.
        """
        order = np.argsort(-others[:, :, :1], axis=1)[:, self.set_aside : self.most]
        ranked = np.take_along_axis(others, order, axis=1)
        near, scores = ranked[:, : self.near - self.set_aside], ranked[:, :, 0]
        return np.column_stack([np.nanmean(near, 1), np.nanmean(scores, 1), np.nanstd(scores, 1)])

    def inputs(
        self, own: Array, neighborhoods: Array, count: int, seconds: Array
    ) -> tuple[Array, Array]:
        """The scores and the cues of trials with these `measures`, among `count` other people."""
        score, llr, channel, words = own.T
        near_score, near_llr, near_channel, near_words, mean, deviation = neighborhoods.T
        count = min(count, self.most_counted)
        # The share of the population that outranks the middle of the near neighbours.
        above = (self.set_aside + 1 + min(self.near, count)) / 2 / (count + 1)
        fixed = np.tile([1, np.log(1 / above - 1), (self.set_aside + 1) / count], (len(own), 1))
        cues = [
            fixed,
            np.tanh(mean / 4),
            near_llr,
            deviation,
            np.clip(seconds, *self.seconds) ** -0.5,
            channel - near_channel,
            words - near_words,
        ]
        return np.column_stack([llr, score - near_score, score - mean]), np.column_stack(cues)
