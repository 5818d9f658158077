"""How long the network is trained, and what changes as it goes."""

from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from voxkin.settings import Count, Fraction, Rounds, Settings

_FINE_TUNING = 0.1  # of the learning rate


class Stage(NamedTuple):
    """What applies at one moment of training."""

    rate: float
    margin: float
    frames: int  # of each crop
    pitch_spread: float  # the deviation of the factor that moves each excerpt's pitch


class Schedule(Settings, frozen=True):
    """The course of the network's training.

    Attributes
    ----------
    start
        A model file whose network is fine-tuned, or builtin. Without it, training starts afresh.
    epochs
        How many times the speech is augmented and heard. With 0, the starting network is kept.
    learning_rate
        The highest learning rate. Fine-tuning takes a tenth of it.
    margin
        The additive margin of the softmax. It grows by half towards the end.
    seed
        The seed of the random choices.
    """

    start: str = ""
    epochs: Rounds = 22
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.02
    margin: Fraction = 0.2
    seed: Count = 0

    def at(self, progress: float) -> Stage:
        """Short crops teach most for their cost, and changes of pitch would slow the first steps.

        So long crops and those changes come last, to match real recordings.
        """
        peak = self.learning_rate * (_FINE_TUNING if self.start else 1)
        return Stage(
            peak * float(np.interp(progress, [0, 0.01, 0.3, 1], [0.1, 1, 1, 0.005])),
            self.margin * float(np.interp(progress, [0, 0.1, 0.7, 0.95], [0, 1, 1, 1.5])),
            8 * round(np.interp(progress, [0.6, 0.95], [120, 200]) / 8),
            0.08 if progress >= 0.61 else 0,
        )
