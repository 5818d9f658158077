"""VQ-MAP (Hautamäki et al., 2008): MAP adaptation of a codebook."""

from functools import partial

from voxkin.backend.frames import FrameScorer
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


class VqMap(SubsystemRecipe, frozen=True):
    """A background codebook, adapted to each speaker.

    Attributes
    ----------
    shortlist
        Each frame is scored on so many of the background model's best components. 0 is exact.
    """

    mixture: MixtureSettings = MixtureSettings(kmeans_iterations=20)  # no EM follows to refine it
    adaptation: Adaptation = Adaptation(relevance=12, iterations=2)
    shortlist: Count = 5

    def __post_init__(self) -> None:
        if self.adaptation.variances:
            raise ValueError("a codebook has no variances to adapt")

    def fit(self, training_set: TrainingSet) -> FrameScorer:
        """Train the codebook."""
        training = partial(
            train_codebook, training_set.frames(self.mixture.max_frames), self.mixture
        )
        codebook = training_set.stage(Codebook, training, self.mixture)
        return FrameScorer(training_set.frontend, codebook, self.adaptation, self.shortlist)


def front_end(kind: InputKind) -> FrontEndSettings:
    """The paper's 36 features. It gives no filter bank, so that was chosen on development data."""
    if kind is WIDEBAND:
        return FrontEndSettings(Spectrum(bands=24), VadSettings(periodicity=0.65, hangover=3))
    return FrontEndSettings(
        Spectrum(bands=22, low_hz=150, high_hz=3900), VadSettings(periodicity=0.5)
    )


def recipe(kind: InputKind) -> Recipe:
    """The paper's settings, with a shortlist."""
    return Recipe({"vq": VqMap(front_end(kind))}, paper={"shortlist": 0})
