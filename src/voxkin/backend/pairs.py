"""The two things that every scorer takes: summaries of recordings, and pairs of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.frontend.cepstra import FRAME_RATE


class Pairs(NamedTuple):
    """Trials, as indices into the enrolments and the tests."""

    enroll: Array
    test: Array

    @classmethod
    def all(cls, enrollments: int, tests: int) -> Pairs:
        """Every enrolment against every test."""
        return cls(*np.indices((enrollments, tests)).reshape(2, -1))

    def where(self, chosen: Array) -> Pairs:
        """The trials that an index or a mask selects."""
        return Pairs(self.enroll[chosen], self.test[chosen])

    def swapped(self) -> Pairs:
        """With the roles exchanged."""
        return Pairs(self.test, self.enroll)


def groups(labels: Array) -> Iterator[tuple[int, Array]]:
    """Each label that occurs, with its positions."""
    order = np.argsort(labels, kind="stable")
    for positions in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        if len(positions):
            yield int(labels[positions[0]]), positions


def summary(frames: Array, mean: Array) -> Array:
    """A recording reduced to [its seconds, a mean over its frames]. Summaries merge."""
    return np.concatenate([[len(frames) / FRAME_RATE], np.ravel(mean)], dtype=np.float32)


def merge(summaries: Sequence[Array]) -> Array:
    """The summary of several recordings. To the last bit, their order does not matter."""
    if len(summaries) == 1:
        return summaries[0].astype(np.float32, copy=False)
    stack = np.array(sorted(summaries, key=np.ndarray.tobytes), np.float64)
    seconds = stack[:, 0].sum()
    return np.concatenate([[seconds], stack[:, 0] @ stack[:, 1:] / seconds], dtype=np.float32)
