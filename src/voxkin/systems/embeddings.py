"""Embeddings or tables of measurements that were made elsewhere, with our back end."""

from voxkin.embedders.given import Given
from voxkin.material.material import Material
from voxkin.scorers.vectors import BackEnd
from voxkin.systems.recipe import Finishing, Recipe, VectorRecipe


class Embeddings(VectorRecipe, frozen=True):
    backend: BackEnd = BackEnd(scoring="plda")

    def fit_embedder(self, material: Material) -> Given:
        return Given()


def recipe(rate: int) -> Recipe:
    recipe = Recipe({"embeddings": Embeddings()}, Finishing(calibrate=True))
    return recipe.changed({"max_segments": 10**6})
