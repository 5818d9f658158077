"""Embeddings or measurements that were made elsewhere."""

from voxkin.arrays import Array
from voxkin.artifact import Part


class Given(Part, frozen=True, tag="given"):
    def __call__(self, rows: Array) -> Array:
        """A recording with several rows, such as a vowel to a row, is their mean."""
        mean: Array = rows.mean(axis=0)
        return mean
