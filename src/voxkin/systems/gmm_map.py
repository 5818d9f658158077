"""GMM-MAP (Reynolds et al., 2000), as the VQ-MAP paper runs it."""

from msgspec.structs import replace

from voxkin.material.material import Material
from voxkin.mixtures.adaptation import Adaptation
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import MixtureSettings
from voxkin.scorers.frames import FrameScorer
from voxkin.settings import Count
from voxkin.systems.recipe import MemberRecipe, Recipe, background_gmm
from voxkin.systems.vq_map import front_end


class GmmMap(MemberRecipe, frozen=True):
    mixture: MixtureSettings = MixtureSettings()
    by_channel: bool = False  # share the components among the channels, train each share, merge
    adaptation: Adaptation = Adaptation(relevance=16, iterations=1)
    shortlist: Count = 5

    def fit(self, material: Material) -> FrameScorer:
        groups = material.by(lambda entry: entry.line if self.by_channel else "")
        share = replace(self.mixture, components=max(1, self.mixture.components // len(groups)))
        background = DiagonalGmm.merge([background_gmm(each, share) for each in groups.values()])
        return FrameScorer(background, self.adaptation, self.shortlist)


def recipe(rate: int) -> Recipe:
    return Recipe({"gmm": GmmMap(front_end(rate))}, paper={"shortlist": 0})
