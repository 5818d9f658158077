"""What a system is: named subsystems, each with settings and a way to fit its scorer."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

from voxkin.backend.frames import FrameScorer
from voxkin.backend.normalization import Normalization
from voxkin.backend.vectors import AnyEmbedder, VectorScorer
from voxkin.frontend.frames import FrontEndSettings
from voxkin.frontend.inputs import InputKind
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import MixtureSettings, train_gmm
from voxkin.model.band import Direction
from voxkin.settings import Settings, override
from voxkin.training.back_end import BackEnd, fit_back_end
from voxkin.training.scatter import LabelledVectors
from voxkin.training.segments import Segmentation
from voxkin.training.training_set import TrainingSet


class SubsystemRecipe(Settings, frozen=True):
    """The settings of one subsystem, and how it is fitted.

    Attributes
    ----------
    by_gender
        Train one scorer for women and one for men. The enrolment's gender picks between them.
    direction
        Score the test against the enrolment's model, or the reverse, or take the mean of both.
    cohort_corpus
        A corpus of other speakers to take the cohort from. By default it is the training data.
    """

    frontend: FrontEndSettings = FrontEndSettings()
    cohort: Normalization = Normalization()
    by_gender: bool = False
    cohort_corpus: str = ""
    direction: Direction = "forward"

    takes: ClassVar[Collection[InputKind]] = tuple(InputKind)

    def fit(self, training_set: TrainingSet) -> FrameScorer | VectorScorer:
        """The scorer, from a training set whose front end has this recipe's settings."""
        raise NotImplementedError


class VectorRecipe(SubsystemRecipe, frozen=True):
    """A subsystem that embeds each recording, and compares the vectors."""

    segmentation: Segmentation = Segmentation()
    backend: BackEnd = BackEnd()

    def fit_embedder(self, training_set: TrainingSet) -> AnyEmbedder:
        """The embedder. It may hold the training set's front end, or another."""
        raise NotImplementedError

    def embed(self, embedder: AnyEmbedder, training_set: TrainingSet) -> LabelledVectors:
        """The vectors that the back end is fitted to."""
        return training_set.vectors(embedder, self.segmentation)

    def fit(self, training_set: TrainingSet) -> VectorScorer:
        """Fit the embedder, and then the back end."""
        embedder = self.fit_embedder(training_set)
        vectors = self.embed(embedder, training_set.through(embedder.frontend))
        return fit_back_end(embedder, vectors, self.backend)


class ModelOptions(Settings, frozen=True):
    """What applies to the whole model.

    Attributes
    ----------
    calibrate
        Calibrate on held-out speakers, at the price of training twice.
    telephone_band
        From wideband data, train a band for telephone audio too.
    condition_discount
        Discount a match where both recordings share a channel or a text.
    """

    calibrate: bool = False
    telephone_band: bool = False
    condition_discount: bool = False


@dataclass(frozen=True)
class Recipe:
    """All the settings of a system, for one kind of input."""

    subsystems: Mapping[str, SubsystemRecipe]
    options: ModelOptions = ModelOptions()
    paper: Mapping[str, object] = field(default_factory=dict)  # where the paper's values differ

    @property
    def groups(self) -> dict[str, Settings]:
        """The settings, under the first word of their full names."""
        return {**self.subsystems, "model": self.options}

    def changed(self, changes: Mapping[str, object]) -> Recipe:
        """With some settings changed, by the short names that `override` takes."""
        groups: dict[str, Any] = override(self.groups, changes)
        return replace(self, options=groups.pop("model"), subsystems=groups)


def background_gmm(training_set: TrainingSet, settings: MixtureSettings) -> DiagonalGmm:
    """The universal background model of the training set."""
    training = partial(train_gmm, training_set.frames(settings.max_frames), settings)
    return training_set.stage(DiagonalGmm, training, settings)
