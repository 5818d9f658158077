"""CMLLR-SVM (Ferràs et al., 2007): a recording's adaptation transform, and a linear SVM."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from msgspec.structs import replace

from voxkin.embedders.transform import StackedTransform, Stacking, adaptive_round
from voxkin.material.material import Material
from voxkin.material.segments import Segmentation
from voxkin.material.sources import GIVEN
from voxkin.mixtures.cmllr import Transform, TransformSettings
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import MixtureSettings
from voxkin.scorers.vectors import BackEnd
from voxkin.settings import Rounds
from voxkin.systems import plp
from voxkin.systems.recipe import Recipe, VectorRecipe, background_gmm

_FRAMES_PER_TRANSFORM = 12_000
_EM_ITERATIONS = 3  # in each round


class CmllrSvm(VectorRecipe, frozen=True):
    segmentation: Segmentation = Segmentation(max_segments=3198)
    backend: BackEnd = BackEnd(min_max=True, scoring="svm")
    mixture: MixtureSettings = MixtureSettings(components=128)
    transform: TransformSettings = TransformSettings(sweeps=5)  # more mostly add rotation noise
    stacking: Stacking = Stacking()
    adaptive_rounds: Rounds = 1  # the paper's "2 it."
    adaptive_unit: Literal["speaker", "recording"] = "speaker"

    def fit_embedder(self, material: Material) -> StackedTransform:
        blocks = () if material.rate == GIVEN else self.frontend.blocks
        settings = replace(self.transform, blocks=self.transform.blocks or blocks)
        inputs = self.mixture, settings, self.adaptive_rounds, self.adaptive_unit
        gmm = material.stage(DiagonalGmm, partial(self._adaptive_gmm, material, settings), *inputs)
        return StackedTransform(gmm, settings, self.stacking)

    def _adaptive_gmm(self, material: Material, settings: TransformSettings) -> DiagonalGmm:
        gmm = background_gmm(material, self.mixture)
        unit = repr if self.adaptive_unit == "recording" else lambda entry: entry.speaker
        shards = material.frames_by(unit, _FRAMES_PER_TRANSFORM)
        transforms: Sequence[Transform | None] = [None] * len(shards)
        for _ in range(self.adaptive_rounds):
            gmm, transforms = adaptive_round(gmm, shards, transforms, settings, _EM_ITERATIONS)
        return gmm


def recipe(rate: int) -> Recipe:
    return Recipe({"cmllr": CmllrSvm(plp.front_end(rate), by_gender=True)}, paper=plp.PAPER)
