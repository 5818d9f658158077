"""VQ-MAP (Hautamäki et al., 2008): MAP adaptation of a codebook."""

from functools import partial

from voxkin.backend.frames import FrameScorer
from voxkin.backend.integer import IntegerScorer
from voxkin.frontend.cepstra import Spectrum
from voxkin.frontend.frames import FrontEndSettings
from voxkin.frontend.inputs import WIDEBAND, InputKind
from voxkin.frontend.voicing import VadSettings
from voxkin.mixtures.adaptation import Adaptation
from voxkin.mixtures.codebook import Codebook
from voxkin.mixtures.training import MixtureSettings, train_codebook
from voxkin.settings import Count
from voxkin.training.recipe import Recipe, SubsystemRecipe
from voxkin.training.training_set import TrainingSet

PAPER = {"shortlist": 0, "fixed_point": False}


class VqMap(SubsystemRecipe, frozen=True):
    """A background codebook, adapted to each speaker.

    Attributes
    ----------
    shortlist
        Each frame is scored on so many of the background model's best components. 0 is exact.
    integer
        Adapt and match wholly in integers, with no shortlist. The relevance must be a whole number.
    """

    mixture: MixtureSettings = MixtureSettings(kmeans_iterations=20)  # no EM follows to refine it
    adaptation: Adaptation = Adaptation(relevance=12, iterations=2, fixed_point=True)
    shortlist: Count = 5
    integer: bool = False

    def __post_init__(self) -> None:
        if self.adaptation.variances:
            raise ValueError("a codebook has no variances to adapt")
        if self.integer and (self.adaptation.relevance % 1 or self.adaptation.relevance < 1):
            raise ValueError("in integers, the relevance must be a whole number, from 1")

    def fit(self, training_set: TrainingSet) -> FrameScorer:
        """Train the codebook."""
        training = partial(
            train_codebook, training_set.frames(self.mixture.max_frames), self.mixture
        )
        codebook = training_set.stage(Codebook, training, self.mixture)
        kind = IntegerScorer if self.integer else FrameScorer
        return kind(training_set.frontend, codebook, self.adaptation, self.shortlist)


def front_end(kind: InputKind) -> FrontEndSettings:
    """The paper's 36 features. It gives no filter bank, so that was chosen on development data."""
    if kind is WIDEBAND:
        return FrontEndSettings(Spectrum(bands=24), VadSettings(periodicity=0.65, hangover=3))
    return FrontEndSettings(
        Spectrum(bands=22, low_hz=150, high_hz=3900), VadSettings(periodicity=0.5)
    )


def recipe(kind: InputKind) -> Recipe:
    """The paper's settings, with a shortlist."""
    return Recipe({"vq": VqMap(front_end(kind))}, paper=PAPER)
