"""What a system is: named members, each with settings and a way to fit its scorer."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from voxkin.embedders.scatter import Labelled
from voxkin.frontend.frames import FrontEndSettings
from voxkin.material.material import Material
from voxkin.material.segments import Segmentation
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import MixtureSettings, train_gmm
from voxkin.scorers.frames import FrameScorer
from voxkin.scorers.normalization import Normalization
from voxkin.scorers.vectors import BackEnd, Embedder, VectorScorer
from voxkin.settings import Settings, flatten, override
from voxkin.systems.member import Direction


class MemberRecipe(Settings, frozen=True):
    frontend: FrontEndSettings = FrontEndSettings()
    cohort: Normalization = Normalization()
    by_gender: bool = False
    direction: Direction = "forward"

    def fit(self, material: Material) -> FrameScorer | VectorScorer:
        raise NotImplementedError


class VectorRecipe(MemberRecipe, frozen=True):
    segmentation: Segmentation = Segmentation()
    backend: BackEnd = BackEnd()

    def fit_embedder(self, material: Material) -> Embedder:
        raise NotImplementedError

    def embed(self, embedder: Embedder, material: Material) -> Labelled:
        return material.vectors(embedder, self.segmentation)

    def fit(self, material: Material) -> VectorScorer:
        embedder = self.fit_embedder(material)
        return VectorScorer.fit(embedder, self.embed(embedder, material), self.backend)


class Finishing(Settings, frozen=True):
    calibrate: bool = False  # on held-out speakers, at the price of training twice
    telephone_band: bool = False  # from wideband data, train a telephone band too
    caution: bool = False  # discount a match where both recordings share a channel or a text


@dataclass(frozen=True)
class Recipe:
    members: Mapping[str, MemberRecipe]
    finishing: Finishing = Finishing()
    paper: Mapping[str, object] = field(default_factory=dict)  # where the paper's values differ

    def changed(self, changes: Mapping[str, object]) -> "Recipe":
        groups: dict[str, Any] = override(self._groups(), changes)
        return replace(self, finishing=groups.pop("model"), members=groups)

    def listed(self) -> dict[str, Any]:
        return flatten(self._groups())

    def _groups(self) -> dict[str, Settings]:
        return {**self.members, "model": self.finishing}


def background_gmm(material: Material, settings: MixtureSettings) -> DiagonalGmm:
    training = partial(train_gmm, material.frames(settings.max_frames), settings)
    return material.stage(DiagonalGmm, training, settings)
