"""Every system by name. Each gives its recipe for a kind of input."""

from collections.abc import Callable, Mapping

from voxkin.errors import SettingsError
from voxkin.frontend.inputs import InputKind
from voxkin.training.recipe import Recipe
from voxkin.training.systems import (
    cmllr_fusion,
    cmllr_svm,
    default,
    embeddings,
    glds_svm,
    gmm_map,
    gmm_tnorm,
    ivector,
    neural,
    supervector_svm,
    vq_map,
    xvector,
)

SYSTEMS: dict[str, Callable[[InputKind], Recipe]] = {
    "default": default.recipe,
    "vq-map": vq_map.recipe,
    "gmm-map": gmm_map.recipe,
    "gmm-tnorm": gmm_tnorm.recipe,
    "glds-svm": glds_svm.recipe,
    "cmllr-svm": cmllr_svm.recipe,
    "supervector-svm": supervector_svm.recipe,
    "cmllr-fusion": cmllr_fusion.recipe,
    "ivector": ivector.recipe,
    "xvector": xvector.recipe,
    "neural": neural.recipe,
    "neural-fusion": neural.fused_recipe,
    "embeddings": embeddings.recipe,
}


def recipe_for(
    system: str,
    kind: InputKind,
    preset: str | None = None,
    settings: Mapping[str, object] | None = None,
) -> Recipe:
    """A system's recipe, changed by a preset and then by settings."""
    if system not in SYSTEMS:
        raise SettingsError(f"there is no system {system!r}; choose from {', '.join(SYSTEMS)}")
    recipe = SYSTEMS[system](kind)
    if preset is not None and (preset != "paper" or not recipe.paper):
        raise SettingsError(f"{system} has no preset {preset!r}")
    return recipe.changed(recipe.paper if preset else {}).changed(settings or {})
