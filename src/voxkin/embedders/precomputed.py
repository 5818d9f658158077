"""Embeddings or measurements that were made elsewhere."""

from voxkin.arrays import Array
from voxkin.embedders.base import Embedder


class Precomputed(Embedder, frozen=True, tag="precomputed"):
    """Passes a vector on as it is."""

    def __call__(self, frames: Array) -> Array:
        """A recording with several rows, such as one for each vowel, is their mean."""
        mean: Array = frames.mean(axis=0)
        return mean
