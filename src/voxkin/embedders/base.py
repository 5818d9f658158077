"""What every embedder can do."""

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.errors import DataError
from voxkin.frontend.frames import AnyFrontEnd
from voxkin.frontend.inputs import Analyzed


class Embedder(Component, frozen=True):
    """Maps speech to a vector of fixed size, through the front end that it holds."""

    frontend: AnyFrontEnd

    def __call__(self, frames: Array) -> Array:
        """The vector of some frames from this embedder's front end."""
        raise NotImplementedError

    def embed_windows(self, speech: Analyzed, windows: Array) -> Array:
        """A vector for each [start, end] in seconds. The frames are computed once for them all.

        Raises
        ------
        DataError
            If a window holds no speech.
        """
        frames = self.frontend(speech)
        spans = np.searchsorted(self.frontend.times(speech)[: len(frames)], windows)
        if (empty := spans[:, 0] >= spans[:, 1]).any():
            raise DataError("there is no speech from {:g} to {:g} s".format(*windows[empty][0]))
        return np.array([self(frames[first:last]) for first, last in spans])
