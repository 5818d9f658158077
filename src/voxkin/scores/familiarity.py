"""Caution where two recordings are strange in the same way.

A room or a microphone that both share makes any two voices score alike, and calibration allows
only for what its own data held. A recording's context, from `Nap.novelty`, shows such conditions:
the product of two contexts grows with the offset of impostors' scores.
"""

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.algebra import paired_dots

# Chosen on development speech, as it is and under simulated rooms, noise and microphones.
_BY_CHANCE = 0.2  # the product that familiar recordings reach anyway
_BY_VOICE = 0.09  # and what one voice adds to it, for each unit of normalised score
_SLOPE = 16.0


def suspicion(
    enrolled: Array, tests: Array, familiar: Array, pairs: tuple[Array, Array], scores: Array
) -> Array:
    """How much of each pair's score, in impostors' deviations, may come from its conditions.

    `familiar` is the mean context of the calibration data, and the others have a row each.
    """
    pulls = tests - familiar
    shared = paired_dots(enrolled, pulls, *pairs) - (pulls @ familiar)[pairs[1]]
    offsets: Array = _SLOPE * np.maximum(shared - _BY_CHANCE - _BY_VOICE * scores.clip(0), 0)
    return offsets
