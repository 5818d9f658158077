"""All that a calibration knows of some trials."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.backend.conditions import CHANNEL


class Evidence(NamedTuple):
    """A row for each trial. Its two sides are the enrolment and the test."""

    scores: Array  # (trials, subsystems)
    raw_scores: Array  # the same before normalisation
    seconds: Array  # (trials, 2) of speech
    agreement: Array  # (trials, parts) of the two sides' `Conditions`
    traits: Array  # (trials, 2, parts + 1), from each side's `Conditions`

    @classmethod
    def joined(cls, batches: Sequence[Evidence]) -> Evidence:
        """The trials of all the batches."""
        return cls(*map(np.concatenate, zip(*batches, strict=True)))

    def where(self, chosen: Array) -> Evidence:
        """The trials that an index or a mask selects."""
        return Evidence(*(column[chosen] for column in self))

    @property
    def outline(self) -> Array:
        """(trials, 5): each side's seconds, how unusual each channel is, and their likeness."""
        return np.column_stack(
            [self.seconds, self.traits[:, :, CHANNEL], self.agreement[:, CHANNEL]]
        )

    @property
    def ranges(self) -> Array:
        """(5, 2): the range of each part of the `outline`, over 99% of the trials."""
        return np.quantile(self.outline, [0.005, 0.995], axis=0).T

    def unshared(self) -> Evidence:
        """As it would be if the two sides' conditions had nothing in common."""
        return self._replace(agreement=np.zeros_like(self.agreement))
