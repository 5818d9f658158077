"""The difference of MAP supervectors that closes the CMLLR-SVM paper's section 2."""

from voxkin.embedders.supervector import Supervector
from voxkin.frontend.inputs import InputKind
from voxkin.mixtures.adaptation import Adaptation
from voxkin.mixtures.training import MixtureSettings
from voxkin.settings import Fraction
from voxkin.training.back_end import BackEnd
from voxkin.training.recipe import Recipe, VectorRecipe, background_gmm
from voxkin.training.segments import Segmentation
from voxkin.training.systems import plp
from voxkin.training.training_set import TrainingSet


class Supervectors(VectorRecipe, frozen=True):
    """GMM supervectors, under any back end.

    Attributes
    ----------
    quiet_weight
        The weight of the quietest component. Under 1, the frames must start with their energy.
    """

    mixture: MixtureSettings = MixtureSettings(components=128)
    adaptation: Adaptation = Adaptation(relevance=6, fixed_point=True)
    quiet_weight: Fraction = 1.0

    def fit_embedder(self, training_set: TrainingSet) -> Supervector:
        """Train the background model."""
        gmm = background_gmm(training_set, self.mixture)
        return Supervector(training_set.frontend, gmm, self.adaptation, self.quiet_weight)


def recipe(kind: InputKind) -> Recipe:
    """By gender, on the paper's 47 features."""
    subsystem = Supervectors(
        frontend=plp.front_end(kind),
        by_gender=True,
        segmentation=Segmentation(max_segments=3198),
        backend=BackEnd(scoring="svm"),
    )
    return Recipe(
        {"supervector": subsystem},
        paper=plp.PAPER | plp.SVM_PAPER | {"min_max": True, "fixed_point": False},
    )
