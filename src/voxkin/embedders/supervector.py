"""The MAP-adapted means less the background's, stacked."""

from functools import cached_property

import numpy as np

from voxkin.arrays import Array
from voxkin.embedders.base import Embedder
from voxkin.mixtures.adaptation import Adaptation, map_statistics, map_update
from voxkin.mixtures.gmm import DiagonalGmm


class Supervector(Embedder, frozen=True, tag="supervector"):
    """The offsets of the MAP-adapted means, scaled so that distances approximate KL divergence."""

    gmm: DiagonalGmm
    adaptation: Adaptation
    quiet_weight: float = 1.0  # of the component that is lowest in the first feature, the energy

    def __call__(self, frames: Array) -> Array:
        """Of unit length: the prior shrinks short recordings, which says nothing of the voice."""
        statistics = map_statistics(self.gmm, frames, self.adaptation)
        adapted = map_update(self.gmm, statistics, self.adaptation.relevance)
        vector: Array = ((adapted.means - self.gmm.means) * self._scales).ravel()
        vector /= np.sqrt(vector @ vector + 1e-30)
        return vector

    @cached_property
    def _scales(self) -> Array:
        """√w / σ, with which squared distance bounds the mixtures' KL divergence.

        Quiet frames say most about the room and the line, so the quieter half may count for less.
        """
        weights, energies = self.gmm.weights, self.gmm.means[:, 0]
        quieter = (energies[:, None] > energies) @ weights + weights / 2
        trust = np.interp(quieter, [0, 0.5], [self.quiet_weight, 1])
        scales: Array = trust[:, None] * np.sqrt(weights[:, None] / self.gmm.variances)
        return scales
