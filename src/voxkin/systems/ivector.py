"""i-vectors with length normalisation, LDA and PLDA."""

from functools import partial
from typing import Any

from voxkin.arrays import Array
from voxkin.embedders.ivector import (
    IvectorExtractor,
    IvectorSettings,
    centered_statistics,
    train_extractor,
)
from voxkin.embedders.scatter import Labelled
from voxkin.frontend.cepstra import Spectrum
from voxkin.frontend.frames import FrontEndSettings
from voxkin.material.material import Material
from voxkin.material.segments import LABEL_COLUMNS, Segmentation, SegmentShard
from voxkin.material.sources import WIDEBAND
from voxkin.mixtures.training import MixtureSettings
from voxkin.scorers.normalization import Normalization
from voxkin.scorers.vectors import BackEnd
from voxkin.systems.recipe import Recipe, VectorRecipe, background_gmm


class Ivector(VectorRecipe, frozen=True):
    cohort: Normalization = Normalization(norm="s", top=100, cohort_size=400, cohort_seconds=40)
    backend: BackEnd = BackEnd(length_norm=True, lda=200, scoring="plda", shrinkage=0.65)
    mixture: MixtureSettings = MixtureSettings(components=512, max_frames=500_000)
    factors: IvectorSettings = IvectorSettings()

    def fit_embedder(self, material: Material) -> IvectorExtractor:
        gmm = background_gmm(material, self.mixture)
        segments = material.segments(partial(centered_statistics, gmm), self.segmentation)
        shards = [
            partial(_statistics, shard, len(gmm.means) + gmm.means.size) for shard in segments
        ]
        training = partial(train_extractor, gmm, shards, self.factors, self.mixture.seed)
        return material.stage(IvectorExtractor, training, gmm, self.segmentation, self.factors)

    def embed(self, embedder: Any, material: Material) -> Labelled:
        statistics = partial(centered_statistics, embedder.gmm)  # cached since the training
        return material.vectors(statistics, self.segmentation, then=embedder.means)


def _statistics(shard: SegmentShard, size: int) -> Array:
    return shard().reshape(-1, LABEL_COLUMNS + size)[:, LABEL_COLUMNS:]


def recipe(rate: int) -> Recipe:
    bands, high_hz = (30, 7600) if rate == WIDEBAND else (24, 3800)
    spectrum = Spectrum("mfcc", 19, bands, low_hz=60, high_hz=high_hz, window_ms=20)
    frontend = FrontEndSettings(spectrum, energy="all")
    return Recipe({"ivector": Ivector(frontend, segmentation=Segmentation(20, 20))})
