"""Our own network, trained from nothing or fine-tuned."""

from collections.abc import Collection
from typing import ClassVar

from voxkin.backend.normalization import Normalization
from voxkin.embedders.network import Network
from voxkin.errors import ModelError, SettingsError, needing_extra
from voxkin.frontend.cepstra import Spectrum
from voxkin.frontend.frames import FrontEndSettings
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND, InputKind
from voxkin.model.model import Model
from voxkin.training.back_end import BackEnd
from voxkin.training.network.excerpts import Surroundings
from voxkin.training.network.schedule import Schedule
from voxkin.training.recipe import ModelOptions, Recipe, VectorRecipe
from voxkin.training.segments import Segmentation
from voxkin.training.training_set import TrainingSet

# The floor hides what resampling leaves above a telephone's band.
_FILTER_BANKS = Spectrum(features="fbank", bands=64, low_hz=20, high_hz=7600, floor_db=50)


class Xvector(VectorRecipe, frozen=True):
    """One network serves every band. Each band has its own back end."""

    frontend: FrontEndSettings = FrontEndSettings(
        _FILTER_BANKS, deltas=0, normalization="mean", rate=16000
    )
    cohort: Normalization = Normalization(
        norm="s", top=200, cohort_size=1500, cohort_seconds=10, cohort_copies=0.5
    )
    segmentation: Segmentation = Segmentation(4, 12, max_segments=2000, copies=1)
    backend: BackEnd = BackEnd(length_norm=True, nap_rank=40, nap_softness=1, nap_total=1)
    schedule: Schedule = Schedule()
    surroundings: Surroundings = Surroundings()

    takes: ClassVar[Collection[InputKind]] = (TELEPHONE, WIDEBAND)

    def fit_embedder(self, training_set: TrainingSet) -> Network:
        """Train the network, unless another band has."""
        return training_set.once(self._trained, self.schedule, self.surroundings)

    def _trained(self, training_set: TrainingSet) -> Network:
        start = _network_of(self.schedule.start) if self.schedule.start else None
        if not self.schedule.epochs:
            if start is None:
                raise SettingsError("with no epochs, `start` must name the network to keep")
            return start
        with needing_extra("torch"):
            from voxkin.training.network.loop import train_network

        graph = train_network(
            training_set, self.schedule, self.surroundings, start.graph if start else None
        )
        return Network(training_set.frontend, graph)


def recipe(kind: InputKind) -> Recipe:
    """The network alone."""
    return Recipe({"xvector": Xvector()}, ModelOptions(calibrate=True, telephone_band=True))


def _network_of(name: str) -> Network:
    for band in Model.load(name).bands:
        for subsystem in band.subsystems.values():
            if (scorer := subsystem.vector_scorer) and isinstance(scorer.embedder, Network):
                return scorer.embedder
    raise ModelError(f"{name}: holds no network to start from")
