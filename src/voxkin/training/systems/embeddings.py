"""Embeddings or tables of measurements that were made elsewhere, with our back end."""

from collections.abc import Collection
from typing import ClassVar

from voxkin.embedders.precomputed import Precomputed
from voxkin.frontend.inputs import FEATURES, InputKind
from voxkin.training.back_end import BackEnd
from voxkin.training.recipe import ModelOptions, Recipe, VectorRecipe
from voxkin.training.training_set import TrainingSet


class Embeddings(VectorRecipe, frozen=True):
    """Only a back end is trained."""

    backend: BackEnd = BackEnd(scoring="plda")

    takes: ClassVar[Collection[InputKind]] = (FEATURES,)

    def fit_embedder(self, training_set: TrainingSet) -> Precomputed:
        """Nothing is fitted."""
        return Precomputed(training_set.frontend)


def recipe(kind: InputKind) -> Recipe:
    """PLDA on every vector."""
    recipe = Recipe({"embeddings": Embeddings()}, ModelOptions(calibrate=True))
    return recipe.changed({"max_segments": 10**6})
