"""The CMLLR-SVM paper's MFCC-SVM: third-order monomials, kernel PCA and a linear SVM."""

from functools import partial

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.embedders.polynomial import Polynomial, monomial_sums
from voxkin.frontend.inputs import InputKind
from voxkin.mixtures.training import Shard
from voxkin.training.back_end import BackEnd
from voxkin.training.recipe import Recipe, VectorRecipe
from voxkin.training.segments import Segmentation
from voxkin.training.systems import plp
from voxkin.training.training_set import TrainingSet

_FRAMES = 200_000  # for the monomials' variances


class GldsSvm(VectorRecipe, frozen=True):
    """The polynomial expansion, under an SVM."""

    segmentation: Segmentation = Segmentation(max_segments=3198)
    backend: BackEnd = BackEnd(kernel_pca=True, min_max=True, scoring="svm")

    def fit_embedder(self, training_set: TrainingSet) -> Polynomial:
        """Measure each monomial's deviation over the frames."""
        return training_set.stage(Polynomial, partial(_polynomial, training_set))


def _polynomial(training_set: TrainingSet) -> Polynomial:
    sums = parallel.total(_sums_and_squares, training_set.frames(_FRAMES), "Monomial variances")
    mean, square = sums[:, :-1] / sums[0, -1]
    scales = np.maximum(square - mean**2, 1e-8) ** -0.5
    return Polynomial(training_set.frontend, scales.astype(np.float32))


def _sums_and_squares(shard: Shard) -> Array:
    frames = shard()
    return np.stack([monomial_sums(frames), monomial_sums(frames * frames)])


def recipe(kind: InputKind) -> Recipe:
    """On the paper's 47 features."""
    return Recipe({"glds": GldsSvm(plp.front_end(kind))}, paper=plp.PAPER | plp.SVM_PAPER)
