"""The MAP-adapted means less the background's, stacked."""

from functools import cached_property

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.mixtures.adaptation import Adaptation, map_statistics, map_update
from voxkin.mixtures.gmm import DiagonalGmm


class Supervector(Part, frozen=True, tag="supervector"):
    gmm: DiagonalGmm
    adaptation: Adaptation

    def __call__(self, frames: Array) -> Array:
        """Of unit length: the prior shrinks short recordings, which says nothing of the voice."""
        statistics = map_statistics(self.gmm, frames, self.adaptation)
        adapted = map_update(self.gmm, statistics, self.adaptation.relevance)
        vector: Array = ((adapted.means - self.gmm.means) * self._scales).ravel()
        vector /= np.sqrt(vector @ vector + 1e-30)
        return vector

    @cached_property
    def _scales(self) -> Array:
        """√w / σ, with which squared distance bounds the mixtures' KL divergence."""
        return np.sqrt(self.gmm.weights[:, None] / self.gmm.variances)
