"""Training the listener that notices when two recordings share a channel or a text."""

from functools import partial

import numpy as np
from msgspec.structs import replace

from voxkin.arrays import Array
from voxkin.embedders.context import Context, Description, syllables
from voxkin.material.material import Material, gather_segments
from voxkin.material.segments import LABEL_COLUMNS, Segmentation
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import MixtureSettings, in_memory, train_gmm
from voxkin.systems import default
from voxkin.systems.member import Listener

_OUTLINES = 256
_BLUR = 1.5  # of their variances: two people say one syllable only roughly alike
_SYLLABLES = 50  # from each segment
_SEGMENTS = Segmentation(5, 10, max_segments=2000)


def fit_description(material: Material) -> Description:
    gmm = material.stage(DiagonalGmm, partial(_outlines, material), "outlines")
    return Description(replace(gmm, variances=_BLUR * gmm.variances))


def fit_listener(material: Material) -> Listener:
    description, blocks = fit_description(material), material.frontend.settings.blocks
    described = material.vectors(description, default.SEGMENTS)
    return Listener(material.frontend, Context.fit(description, described, blocks[0]))


def _outlines(material: Material) -> DiagonalGmm:
    shards = material.segments(partial(_spread, _SYLLABLES), _SEGMENTS)
    rows = gather_segments(shards, "Syllables")[1][:, LABEL_COLUMNS:]
    settings = MixtureSettings(min(_OUTLINES, len(rows)), kmeans_iterations=2, em_iterations=0)
    return train_gmm(in_memory(rows.reshape(len(rows) * _SYLLABLES, -1)), settings)


def _spread(count: int, frames: Array) -> Array:
    found = syllables(frames)
    return found[np.linspace(0, len(found) - 1, count, dtype=int)]
