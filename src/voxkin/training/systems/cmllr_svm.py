"""CMLLR-SVM (Ferràs et al., 2007): a recording's adaptation transform, and a linear SVM."""

from functools import partial
from typing import Literal

from msgspec.structs import asdict, replace

from voxkin.embedders.transform import StackedTransform, Stacking
from voxkin.frontend.inputs import FEATURES, InputKind
from voxkin.mixtures.cmllr import TransformSettings
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import MixtureSettings
from voxkin.settings import Amount, Count, Rounds
from voxkin.training.back_end import BackEnd
from voxkin.training.recipe import Recipe, VectorRecipe, background_gmm
from voxkin.training.segments import Segmentation
from voxkin.training.speaker_adaptive import adaptive_training
from voxkin.training.systems import plp
from voxkin.training.training_set import TrainingSet


class CmllrSvm(VectorRecipe, frozen=True):
    """The stacked transform, under an SVM.

    Attributes
    ----------
    adaptive_rounds
        The rounds of speaker-adaptive training. One round is the paper's "2 it.".
    adaptive_unit
        What gets a transform of its own in speaker-adaptive training.
    adaptive_frames
        The most frames that each of those transforms is estimated from. 0 takes them all.
    adaptive_iterations
        The EM iterations on the background model in each round.
    adaptive_tolerance
        Stop before the last round, once one raises a frame's log-likelihood by less. 0 never does.
    """

    segmentation: Segmentation = Segmentation(max_segments=3198)
    backend: BackEnd = BackEnd(min_max=True, scoring="svm")
    mixture: MixtureSettings = MixtureSettings(components=128)
    # More sweeps mostly add rotation noise.
    transform: TransformSettings = TransformSettings(sweeps=5, fixed_point=True)
    stacking: Stacking = Stacking()
    adaptive_rounds: Rounds = 1
    adaptive_unit: Literal["speaker", "recording"] = "speaker"
    adaptive_frames: Count = 12_000
    adaptive_iterations: Rounds = 3
    adaptive_tolerance: Amount = 0.0

    def fit_embedder(self, training_set: TrainingSet) -> StackedTransform:
        """Train the background model, with speaker-adaptive training."""
        blocks = () if training_set.kind is FEATURES else self.frontend.blocks
        settings = replace(self.transform, blocks=self.transform.blocks or blocks)
        adaptive = [it for name, it in asdict(self).items() if name.startswith("adaptive")]
        inputs = self.mixture, settings, adaptive
        gmm = training_set.stage(
            DiagonalGmm, partial(self._adaptive_gmm, training_set, settings), *inputs
        )
        return StackedTransform(training_set.frontend, gmm, settings, self.stacking)

    def _adaptive_gmm(self, training_set: TrainingSet, settings: TransformSettings) -> DiagonalGmm:
        gmm = background_gmm(training_set, self.mixture)
        unit = repr if self.adaptive_unit == "recording" else lambda utterance: utterance.speaker
        shards = training_set.frames_by(unit, self.adaptive_frames or 10**12)
        schedule = self.adaptive_rounds, self.adaptive_iterations, self.adaptive_tolerance
        return adaptive_training(gmm, shards, settings, *schedule)


def recipe(kind: InputKind) -> Recipe:
    """By gender, on the paper's 47 features."""
    return Recipe(
        {"cmllr": CmllrSvm(plp.front_end(kind), by_gender=True)},
        paper=plp.PAPER | plp.SVM_PAPER | plp.CMLLR_PAPER,
    )
