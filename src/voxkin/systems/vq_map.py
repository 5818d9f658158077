"""VQ-MAP (Hautamäki et al., 2008): MAP adaptation of a codebook."""

from functools import partial

from voxkin.frontend.cepstra import Spectrum
from voxkin.frontend.frames import FrontEndSettings
from voxkin.frontend.voicing import Detection
from voxkin.material.material import Material
from voxkin.material.sources import WIDEBAND
from voxkin.mixtures.adaptation import Adaptation
from voxkin.mixtures.codebook import Codebook
from voxkin.mixtures.training import MixtureSettings, train_codebook
from voxkin.scorers.frames import FrameScorer
from voxkin.settings import Count
from voxkin.systems.recipe import MemberRecipe, Recipe


class VqMap(MemberRecipe, frozen=True):
    mixture: MixtureSettings = MixtureSettings(kmeans_iterations=20)  # no EM follows to refine it
    adaptation: Adaptation = Adaptation(relevance=12, iterations=2)
    shortlist: Count = 5

    def __post_init__(self) -> None:
        if self.adaptation.variances:
            raise ValueError("a codebook has no variances to adapt")

    def fit(self, material: Material) -> FrameScorer:
        training = partial(train_codebook, material.frames(self.mixture.max_frames), self.mixture)
        codebook = material.stage(Codebook, training, self.mixture)
        return FrameScorer(codebook, self.adaptation, self.shortlist)


def front_end(rate: int) -> FrontEndSettings:
    """The paper's 36 features. It gives no filter bank, so that was chosen on development data."""
    if rate == WIDEBAND:
        return FrontEndSettings(Spectrum(bands=24), Detection(periodicity=0.65, hangover=3))
    return FrontEndSettings(
        Spectrum(bands=22, low_hz=150, high_hz=3900), Detection(periodicity=0.5)
    )


def recipe(rate: int) -> Recipe:
    return Recipe({"vq": VqMap(front_end(rate))}, paper={"shortlist": 0})
