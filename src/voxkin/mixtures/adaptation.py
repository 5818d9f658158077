"""Maximum a posteriori adaptation: one update serves VQ-MAP and GMM-MAP."""

from typing import Annotated

import msgspec
import numpy as np

from voxkin.arrays import Array
from voxkin.mixtures.codebook import Codebook
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.statistics import Statistics
from voxkin.settings import Amount, Settings

type Mixture = Codebook | DiagonalGmm
_VARIANCE_FLOOR = 0.01  # of the background's; it binds only when the relevance is near 0


class Adaptation(Settings, frozen=True):
    """MAP adaptation.

    Attributes
    ----------
    relevance
        The relevance factor r: so many frames weigh as much as the background model.
    iterations
        How many times the frames are assigned, each time by the adapted model.
    variances
        Adapt a GMM's variances as well as its means.
    fixed_point
        Score frames against components in 16-bit integers, which is quicker and nearly the same.
    """

    relevance: Amount = 16.0
    iterations: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 1
    variances: bool = False
    fixed_point: bool = False


def adapt[Kind: Mixture](background: Kind, frames: Array, settings: Adaptation) -> Kind:
    """The speaker's model."""
    return map_update(background, map_statistics(background, frames, settings), settings.relevance)


def map_statistics(background: Mixture, frames: Array, settings: Adaptation) -> Statistics:
    """The last iteration's statistics. The adapted model assigns; the prior stays the same."""
    options = {"squares": settings.variances, "fixed_point": settings.fixed_point}
    statistics = background.statistics(frames, **options)
    for _ in range(settings.iterations - 1):
        adapted = map_update(background, statistics, settings.relevance)
        statistics = adapted.statistics(frames, **options)
    return statistics


def map_update[Kind: Mixture](background: Kind, statistics: Statistics, relevance: float) -> Kind:
    """(f + r·µ₀) / (n + r), and the variances too if the statistics hold squares."""
    relevance = max(relevance, 1e-9)  # an empty component keeps its prior
    weight = statistics.counts + relevance
    means = (statistics.first + relevance * background.means) / weight
    changes = {"means": means}
    if isinstance(background, DiagonalGmm) and statistics.second.size:
        prior = background.variances + background.means**2
        variances = (statistics.second + relevance * prior) / weight - means**2
        changes["variances"] = np.maximum(variances, _VARIANCE_FLOOR * background.variances)
    return msgspec.structs.replace(background, **changes)
