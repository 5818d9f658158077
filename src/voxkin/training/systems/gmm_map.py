"""GMM-MAP (Reynolds et al., 2000), as the VQ-MAP paper runs it."""

from msgspec.structs import replace

from voxkin.backend.frames import FrameScorer
from voxkin.frontend.inputs import InputKind
from voxkin.mixtures.adaptation import Adaptation
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import MixtureSettings
from voxkin.settings import Count
from voxkin.training.recipe import Recipe, SubsystemRecipe, background_gmm
from voxkin.training.systems.vq_map import PAPER, front_end
from voxkin.training.training_set import TrainingSet


class GmmMap(SubsystemRecipe, frozen=True):
    """A background GMM, adapted to each speaker.

    Attributes
    ----------
    by_channel
        Share the components among the channel types, train each share apart, and merge them.
    shortlist
        Each frame is scored on so many of the background model's best components. 0 is exact.
    """

    mixture: MixtureSettings = MixtureSettings()
    by_channel: bool = False
    adaptation: Adaptation = Adaptation(relevance=16, iterations=1, fixed_point=True)
    shortlist: Count = 5

    def fit(self, training_set: TrainingSet) -> FrameScorer:
        """Train the GMM."""
        groups = training_set.by(
            lambda utterance: utterance.channel_type if self.by_channel else ""
        )
        share = replace(self.mixture, components=max(1, self.mixture.components // len(groups)))
        background = DiagonalGmm.merge([background_gmm(each, share) for each in groups.values()])
        return FrameScorer(training_set.frontend, background, self.adaptation, self.shortlist)


def recipe(kind: InputKind) -> Recipe:
    """The paper's settings, with a shortlist."""
    return Recipe({"gmm": GmmMap(front_end(kind))}, paper=PAPER)
