"""A pretrained ONNX network with our back end, alone or fused with the default system."""

from voxkin.embedders.neural import Network
from voxkin.frontend.cepstra import Spectrum
from voxkin.frontend.frames import FrontEndSettings
from voxkin.frontend.voicing import Detection
from voxkin.material.material import Material
from voxkin.material.segments import Segmentation
from voxkin.scorers.normalization import Normalization
from voxkin.scorers.vectors import BackEnd
from voxkin.systems import default
from voxkin.systems.recipe import Finishing, Recipe, VectorRecipe

# Kaldi's filter banks at 16 kHz, with WeSpeaker's window. 3D-Speaker's models want "povey".
# The floor hides what resampling leaves above a telephone's band, which misleads a network.
_FILTER_BANKS = Spectrum(features="fbank", bands=80, low_hz=20, floor_db=60)


class Neural(VectorRecipe, frozen=True):
    frontend: FrontEndSettings = FrontEndSettings(
        _FILTER_BANKS, Detection(detector="none"), deltas=0, normalization="mean", rate=16000
    )
    cohort: Normalization = Normalization(norm="s", top=100, cohort_size=250, cohort_seconds=10)
    segmentation: Segmentation = Segmentation(5, 10, max_segments=1000)
    backend: BackEnd = BackEnd(length_norm=True, whitening=True, shrinkage=0.5)
    network: str = "Wespeaker/wespeaker-voxceleb-resnet34-LM"

    def fit_embedder(self, material: Material) -> Network:
        return Network.fetch(self.network)


def recipe(rate: int) -> Recipe:
    return Recipe({"neural": Neural()}, Finishing(calibrate=True))


def fused_recipe(rate: int) -> Recipe:
    members = {**default.recipe(rate).members, "neural": Neural()}
    return Recipe(members, Finishing(calibrate=True, caution=True))
