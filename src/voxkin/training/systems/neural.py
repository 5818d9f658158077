"""A pretrained ONNX network with our back end, alone or fused with the default system."""

from collections.abc import Collection
from typing import ClassVar

from msgspec.structs import asdict, replace

from voxkin.backend.normalization import Normalization
from voxkin.embedders.hub import fetch_network
from voxkin.embedders.network import Network
from voxkin.embedders.onnx_files import front_end
from voxkin.frontend.frames import FrontEndSettings
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND, InputKind
from voxkin.settings import Settings
from voxkin.training.back_end import BackEnd
from voxkin.training.recipe import ModelOptions, Recipe, VectorRecipe
from voxkin.training.segments import Segmentation
from voxkin.training.systems import default
from voxkin.training.training_set import TrainingSet

_UNSTATED = front_end({}, 80)


class Neural(VectorRecipe, frozen=True):
    """A network that was trained elsewhere.

    Attributes
    ----------
    network
        campplus, an ONNX file, or owner/repository[/file.onnx] on the Hugging Face Hub. It brings
        its own front end, except for the settings that you change.
    """

    frontend: FrontEndSettings = _UNSTATED
    cohort: Normalization = Normalization(norm="s", top=100, cohort_size=250, cohort_seconds=10)
    segmentation: Segmentation = Segmentation(5, 10, max_segments=1000)
    backend: BackEnd = BackEnd(length_norm=True, whitening=True, shrinkage=0.5)
    network: str = "campplus"

    takes: ClassVar[Collection[InputKind]] = (TELEPHONE, WIDEBAND)

    def fit_embedder(self, training_set: TrainingSet) -> Network:
        """Load the network."""
        network = fetch_network(self.network)
        settings = _with_changes(network.frontend.settings, _UNSTATED, self.frontend)
        own = training_set.frontend if settings.feature_mapping else network.frontend
        return replace(network, frontend=replace(own, settings=settings))


def _with_changes[Kind: Settings](own: Kind, default: Kind, chosen: Kind) -> Kind:
    """`own`, with whatever differs between `default` and `chosen`."""
    changes = {
        name: _with_changes(getattr(own, name), old, new) if isinstance(old, Settings) else new
        for name, old in asdict(default).items()
        if (new := getattr(chosen, name)) != old
    }
    return replace(own, **changes)


def recipe(kind: InputKind) -> Recipe:
    """The network alone."""
    return Recipe({"neural": Neural()}, ModelOptions(calibrate=True))


def fused_recipe(kind: InputKind) -> Recipe:
    """The network beside the default system's subsystems."""
    subsystems = {**default.recipe(kind).subsystems, "neural": Neural()}
    return Recipe(subsystems, ModelOptions(calibrate=True, condition_discount=True))
