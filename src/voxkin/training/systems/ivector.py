"""i-vectors with length normalisation, LDA and PLDA."""

from functools import partial
from typing import Any

from msgspec.structs import replace

from voxkin.arrays import Array
from voxkin.backend.normalization import Normalization
from voxkin.embedders.ivector import IvectorExtractor, centered_statistics
from voxkin.frontend.cepstra import Spectrum
from voxkin.frontend.frames import FrontEndSettings
from voxkin.frontend.inputs import WIDEBAND, InputKind
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import MixtureSettings
from voxkin.training.back_end import BackEnd
from voxkin.training.recipe import Recipe, VectorRecipe, background_gmm
from voxkin.training.scatter import LabelledVectors
from voxkin.training.segments import Segmentation, SegmentShard
from voxkin.training.total_variability import IvectorSettings, train_extractor
from voxkin.training.training_set import TrainingSet


class Ivector(VectorRecipe, frozen=True):
    """A background GMM and a total-variability model."""

    cohort: Normalization = Normalization(norm="s", top=100, cohort_size=400, cohort_seconds=40)
    backend: BackEnd = BackEnd(length_norm=True, lda=200, scoring="plda", shrinkage=0.65)
    mixture: MixtureSettings = MixtureSettings(components=512, max_frames=500_000)
    factors: IvectorSettings = IvectorSettings()

    def fit_embedder(self, training_set: TrainingSet) -> IvectorExtractor:
        """Train the GMM, and then the extractor on the statistics of segments."""
        gmm = background_gmm(training_set, self.mixture)
        segments = training_set.segments(self._statistics(gmm), self.segmentation)
        shards = [
            partial(_statistics, shard, len(gmm.means) + gmm.means.size) for shard in segments
        ]
        training = partial(
            train_extractor, training_set.frontend, gmm, shards, self.factors, self.mixture.seed
        )
        found = training_set.stage(IvectorExtractor, training, gmm, self.segmentation, self.factors)
        return replace(found, fixed_point=self.mixture.fixed_point)

    def embed(self, embedder: Any, training_set: TrainingSet) -> LabelledVectors:
        """Many segments at once, from their statistics."""
        statistics = self._statistics(embedder.gmm)  # cached since the training
        return training_set.vectors(statistics, self.segmentation, then=embedder.means)

    def _statistics(self, gmm: DiagonalGmm) -> partial[Array]:
        return partial(centered_statistics, gmm, fixed_point=self.mixture.fixed_point)


def _statistics(shard: SegmentShard, size: int) -> Array:
    return shard()[1].reshape(-1, size)


def recipe(kind: InputKind) -> Recipe:
    """19 MFCCs and the energy, on segments of 20 s."""
    bands, high_hz = (30, 7600) if kind is WIDEBAND else (24, 3800)
    spectrum = Spectrum("mfcc", 19, bands, low_hz=60, high_hz=high_hz, window_ms=20)
    frontend = FrontEndSettings(spectrum, energy="all")
    return Recipe({"ivector": Ivector(frontend, segmentation=Segmentation(20, 20))})
