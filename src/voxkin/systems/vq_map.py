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
    mixture: MixtureSettings = MixtureSettings()
    adaptation: Adaptation = Adaptation(relevance=12, iterations=2)
    shortlist: Count = 5

    def fit(self, material: Material) -> FrameScorer:
        training = partial(train_codebook, material.frames(self.mixture.max_frames), self.mixture)
        codebook = material.stage(Codebook, training, self.mixture)
        return FrameScorer(codebook, self.adaptation, self.shortlist)


def front_end(rate: int) -> FrontEndSettings:
    """The paper's 36 features. It gives no filter bank, so that was chosen on development data."""
    if rate == WIDEBAND:
        return FrontEndSettings(Spectrum(bands=27), Detection(hangover=3))
    return FrontEndSettings(
        Spectrum(bands=20, low_hz=100, high_hz=3800), Detection(periodicity=0.5)
    )


def recipe(rate: int) -> Recipe:
    return Recipe({"vq": VqMap(front_end(rate))}, paper={"shortlist": 0})
