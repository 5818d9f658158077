"""A pretrained ONNX network with our back end, alone or fused with the default system."""

from collections.abc import Collection
from typing import ClassVar

from voxkin.backend.normalization import Normalization
from voxkin.embedders.network import Network
from voxkin.frontend.cepstra import Spectrum
from voxkin.frontend.frames import FrontEndSettings
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND, InputKind
from voxkin.frontend.voicing import VadSettings
from voxkin.training.back_end import BackEnd
from voxkin.training.recipe import ModelOptions, Recipe, VectorRecipe
from voxkin.training.segments import Segmentation
from voxkin.training.systems import default
from voxkin.training.training_set import TrainingSet

# Kaldi's filter banks at 16 kHz, with WeSpeaker's window. 3D-Speaker's models want "povey".
# The floor hides what resampling leaves above a telephone's band, which misleads a network.
_FILTER_BANKS = Spectrum(features="fbank", bands=80, low_hz=20, floor_db=60)


class Neural(VectorRecipe, frozen=True):
    """A network that was trained elsewhere.

    Attributes
    ----------
    network
        An ONNX file, or owner/repository[/file.onnx] on the Hugging Face Hub.
    """

    frontend: FrontEndSettings = FrontEndSettings(
        _FILTER_BANKS, VadSettings(detector="none"), deltas=0, normalization="mean", rate=16000
    )
    cohort: Normalization = Normalization(norm="s", top=100, cohort_size=250, cohort_seconds=10)
    segmentation: Segmentation = Segmentation(5, 10, max_segments=1000)
    backend: BackEnd = BackEnd(length_norm=True, whitening=True, shrinkage=0.5)
    network: str = "Wespeaker/wespeaker-voxceleb-resnet34-LM"

    takes: ClassVar[Collection[InputKind]] = (TELEPHONE, WIDEBAND)

    def fit_embedder(self, training_set: TrainingSet) -> Network:
        """Load the network."""
        return Network.fetch(self.network, training_set.frontend)


def recipe(kind: InputKind) -> Recipe:
    """The network alone."""
    return Recipe({"neural": Neural()}, ModelOptions(calibrate=True))


def fused_recipe(kind: InputKind) -> Recipe:
    """The network beside the default system's subsystems."""
    subsystems = {**default.recipe(kind).subsystems, "neural": Neural()}
    return Recipe(subsystems, ModelOptions(calibrate=True, condition_discount=True))
