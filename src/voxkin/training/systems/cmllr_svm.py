"""CMLLR-SVM (Ferràs et al., 2007): a recording's adaptation transform, and a linear SVM."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from msgspec.structs import replace

from voxkin.embedders.transform import StackedTransform, Stacking
from voxkin.frontend.inputs import FEATURES, InputKind
from voxkin.mixtures.cmllr import Transform, TransformSettings
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import MixtureSettings
from voxkin.settings import Rounds
from voxkin.training.back_end import BackEnd
from voxkin.training.recipe import Recipe, VectorRecipe, background_gmm
from voxkin.training.segments import Segmentation
from voxkin.training.speaker_adaptive import adaptive_round
from voxkin.training.systems import plp
from voxkin.training.training_set import TrainingSet

_FRAMES_PER_TRANSFORM = 12_000
_EM_ITERATIONS = 3  # in each round


class CmllrSvm(VectorRecipe, frozen=True):
    """The stacked transform, under an SVM.

    Attributes
    ----------
    adaptive_rounds
        The rounds of speaker-adaptive training. One round is the paper's "2 it.".
    adaptive_unit
        What gets a transform of its own in speaker-adaptive training.
    """

    segmentation: Segmentation = Segmentation(max_segments=3198)
    backend: BackEnd = BackEnd(min_max=True, scoring="svm")
    mixture: MixtureSettings = MixtureSettings(components=128)
    transform: TransformSettings = TransformSettings(sweeps=5)  # more mostly add rotation noise
    stacking: Stacking = Stacking()
    adaptive_rounds: Rounds = 1
    adaptive_unit: Literal["speaker", "recording"] = "speaker"

    def fit_embedder(self, training_set: TrainingSet) -> StackedTransform:
        """Train the background model, with speaker-adaptive training."""
        blocks = () if training_set.kind is FEATURES else self.frontend.blocks
        settings = replace(self.transform, blocks=self.transform.blocks or blocks)
        inputs = self.mixture, settings, self.adaptive_rounds, self.adaptive_unit
        gmm = training_set.stage(
            DiagonalGmm, partial(self._adaptive_gmm, training_set, settings), *inputs
        )
        return StackedTransform(training_set.frontend, gmm, settings, self.stacking)

    def _adaptive_gmm(self, training_set: TrainingSet, settings: TransformSettings) -> DiagonalGmm:
        gmm = background_gmm(training_set, self.mixture)
        unit = repr if self.adaptive_unit == "recording" else lambda utterance: utterance.speaker
        shards = training_set.frames_by(unit, _FRAMES_PER_TRANSFORM)
        transforms: Sequence[Transform | None] = [None] * len(shards)
        for _ in range(self.adaptive_rounds):
            gmm, transforms = adaptive_round(gmm, shards, transforms, settings, _EM_ITERATIONS)
        return gmm


def recipe(kind: InputKind) -> Recipe:
    """By gender, on the paper's 47 features."""
    return Recipe({"cmllr": CmllrSvm(plp.front_end(kind), by_gender=True)}, paper=plp.PAPER)
