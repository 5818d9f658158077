"""The CMLLR-SVM paper's MFCC-SVM: third-order monomials, kernel PCA and a linear SVM."""

from functools import partial

from voxkin.embedders.polynomial import Polynomial
from voxkin.material.material import Material
from voxkin.material.segments import Segmentation
from voxkin.scorers.vectors import BackEnd
from voxkin.systems import plp
from voxkin.systems.recipe import Recipe, VectorRecipe

_FRAMES = 200_000  # for the monomials' variances


class GldsSvm(VectorRecipe, frozen=True):
    segmentation: Segmentation = Segmentation(max_segments=3198)
    backend: BackEnd = BackEnd(kernel_pca=True, min_max=True, scoring="svm")

    def fit_embedder(self, material: Material) -> Polynomial:
        return material.stage(Polynomial, partial(Polynomial.train, material.frames(_FRAMES)))


def recipe(rate: int) -> Recipe:
    return Recipe({"glds": GldsSvm(plp.front_end(rate))}, paper=plp.PAPER)
