import numpy as np
import pytest

from voxkin.mixtures.gmm import DiagonalGmm


@pytest.fixture
def gmm():
    random = np.random.default_rng(0)
    shape = 11, 5
    return DiagonalGmm(
        np.full(11, 1 / 11), random.normal(0, 2, shape), random.uniform(0.3, 1, shape)
    )


@pytest.fixture
def draw(gmm):
    random = np.random.default_rng(1)

    def frames(count):
        chosen = random.integers(len(gmm.means), size=count)
        return random.normal(gmm.means[chosen], np.sqrt(gmm.variances[chosen])).astype(np.float32)

    return frames
