"""The CMLLR-SVM paper's MFCC-GMM: background models by gender and channel, and T-norm."""

from voxkin.backend.normalization import Normalization
from voxkin.frontend.inputs import InputKind
from voxkin.mixtures.adaptation import Adaptation
from voxkin.mixtures.training import MixtureSettings
from voxkin.training.recipe import Recipe
from voxkin.training.systems import plp
from voxkin.training.systems.gmm_map import GmmMap


def recipe(kind: InputKind) -> Recipe:
    """With three iterations of MAP, on the paper's 47 features."""
    subsystem = GmmMap(
        frontend=plp.front_end(kind),
        cohort=Normalization(norm="t"),
        by_gender=True,
        mixture=MixtureSettings(components=384),
        by_channel=True,
        adaptation=Adaptation(iterations=3, fixed_point=True),
    )
    return Recipe({"gmm": subsystem}, paper=plp.PAPER | plp.GMM_PAPER)
