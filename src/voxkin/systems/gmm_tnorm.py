"""The CMLLR-SVM paper's MFCC-GMM: background models by gender and channel, and T-norm."""

from voxkin.mixtures.adaptation import Adaptation
from voxkin.mixtures.training import MixtureSettings
from voxkin.scorers.normalization import Normalization
from voxkin.systems import plp
from voxkin.systems.gmm_map import GmmMap
from voxkin.systems.recipe import Recipe


def recipe(rate: int) -> Recipe:
    member = GmmMap(
        frontend=plp.front_end(rate),
        cohort=Normalization(norm="t"),
        by_gender=True,
        mixture=MixtureSettings(components=384),
        by_channel=True,
        adaptation=Adaptation(iterations=3),
    )
    return Recipe({"gmm": member}, paper=plp.PAPER)
