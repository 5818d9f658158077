"""Clustering recordings by their scores against each other."""

import numpy as np

from voxkin.arrays import Array

_LEAST_SCORE, _PER_LOG_COUNT = (
    3.0,
    0.3,
)  # in a cohort's deviations; more recordings, more lookalikes
_LEAD = 3.5  # over the typical pair of strangers among these recordings, in their deviations
_SAMPLE = range(8, 1000)  # the fewest recordings that can show it, and the most that are needed


def group_by_scores(scores: Array, count: int | None = None) -> Array:
    """A label for each row, numbered in order of appearance, by average linkage."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(scores) == 1:
        return np.zeros(1, int)
    threshold, top = _threshold(scores), float(scores.max())
    distances = np.concatenate([top - row[n:] for n, row in enumerate(scores, 1)], dtype=float)
    del scores
    tree = linkage(distances, "average")
    found = (
        fcluster(tree, count, "maxclust") if count else fcluster(tree, top - threshold, "distance")
    )
    _, firsts, places = np.unique(found, return_index=True, return_inverse=True)
    labels: Array = firsts.argsort().argsort()[places]
    return labels


def _threshold(scores: Array) -> float:
    """A shared room or line raises all scores. The lowest pairs are strangers, and show how far."""
    least = _LEAST_SCORE + _PER_LOG_COUNT * float(np.log(len(scores)))
    if len(scores) < _SAMPLE.start:
        return least
    some = scores[:: (step := 1 + len(scores) // _SAMPLE.stop), ::step]
    lower, low = np.quantile(some[np.triu_indices(len(some), 1)], [0.1, 0.3]).tolist()
    deviation = (low - lower) / 0.76  # as in a normal distribution, whose mean is 0.52 further
    return max(least, float(low + (0.52 + _LEAD) * deviation))
