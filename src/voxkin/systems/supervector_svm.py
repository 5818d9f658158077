"""The difference of MAP supervectors that closes the CMLLR-SVM paper's section 2."""

from voxkin.embedders.supervector import Supervector
from voxkin.material.material import Material
from voxkin.material.segments import Segmentation
from voxkin.mixtures.adaptation import Adaptation
from voxkin.mixtures.training import MixtureSettings
from voxkin.scorers.vectors import BackEnd
from voxkin.settings import Fraction
from voxkin.systems import plp
from voxkin.systems.recipe import Recipe, VectorRecipe, background_gmm


class Supervectors(VectorRecipe, frozen=True):
    mixture: MixtureSettings = MixtureSettings(components=128)
    adaptation: Adaptation = Adaptation(relevance=6)
    quiet_weight: Fraction = 1.0  # under 1, the frames must start with their energy

    def fit_embedder(self, material: Material) -> Supervector:
        gmm = background_gmm(material, self.mixture)
        return Supervector(gmm, self.adaptation, self.quiet_weight)


def recipe(rate: int) -> Recipe:
    member = Supervectors(
        frontend=plp.front_end(rate),
        by_gender=True,
        segmentation=Segmentation(max_segments=3198),
        backend=BackEnd(scoring="svm"),
    )
    return Recipe({"supervector": member}, paper={**plp.PAPER, "min_max": True})
