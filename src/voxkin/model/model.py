"""A trained model: load it, make voiceprints, and compare them."""

import os
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from voxkin import artifact
from voxkin.arguments import explained
from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.audio.reading import MAX_SECONDS
from voxkin.audio.signal import Source
from voxkin.backend.comparers import Cosine
from voxkin.backend.condition_aware import AnyCalibration
from voxkin.embedders.hub import names_network
from voxkin.errors import ModelError, SettingsError
from voxkin.evaluation.validation import Validation
from voxkin.files import PathLike
from voxkin.frontend.inputs import FEATURES, InputKind
from voxkin.model.band import Band, Direction, Role, Subsystem
from voxkin.model.comparing import compared
from voxkin.model.decision import Decision
from voxkin.model.diarizer import Diarizer
from voxkin.model.gallery import Gallery
from voxkin.model.migrations import migrate
from voxkin.model.rules import DecisionRules
from voxkin.model.voiceprint import Voiceprint
from voxkin.model.voices import Person, Reading, as_one_voice
from voxkin.model.weighing import Population
from voxkin.outputs import note_inputs, open_output

BUILTIN = Path(__file__).parents[1] / "builtin.voxkin"
MAX_FILE_BYTES = 4 * 10**9


@explained
class Model(Component, frozen=True):
    """A trained speaker-verification system, with its calibration.

    Get one from `Model.load`, `train` or `calibrate`. It never changes, so threads can share it.

    Attributes
    ----------
    system : str
        The name of the system that was trained.
    identity : str
        A hash of all that shapes a voiceprint. Calibrating keeps it, and voiceprints carry it.
    settings : dict
        The settings of training, for each band.
    false_accept_rate : float
        The rate that decisions keep to, unless they are asked for another.
    credit : str
        The credit for the training data.

    Examples
    --------
    >>> model = voxkin.Model.load()
    >>> john = model.voiceprint(f"{clips}-john-1.ogg")
    >>> model.compare(john, f"{clips}-john-2.ogg").decision
    'accept'
    """

    system: str
    identity: str
    bands: tuple[Band, ...]
    settings: dict[str, Any]
    # The next four go by the pair of bands.
    calibrations: dict[str, AnyCalibration] = msgspec.field(default_factory=dict)
    mean_conditions: dict[str, Array] = msgspec.field(default_factory=dict)  # in calibration
    populations: dict[str, Population] = msgspec.field(default_factory=dict)
    validations: dict[str, Validation] = msgspec.field(default_factory=dict)
    rules: DecisionRules = DecisionRules()
    diarizer: Diarizer | None = None
    false_accept_rate: float = 0.01
    credit: str = ""
    coarse_voiceprints: bool = False  # a store keeps long vectors at three bits to a dimension

    @classmethod
    def load(cls, path: PathLike | None = None) -> Model:
        """Read a model that this or any earlier release saved, or one that needs no training.

        Parameters
        ----------
        path : str or path, optional
            A model's file; "campplus", or "campplus=FILE" for your own copy of that network; or any
            ONNX speaker network, as a file or as "owner/repository[/file.onnx]" on the Hugging
            Face Hub. A name is downloaded once. By default it is the built-in model.

        Returns
        -------
        Model

        Raises
        ------
        VoxkinError
            With the code `bad_model`, if the file is missing, damaged or from a newer release, or
            if a network cannot be downloaded or used.
        """
        if path is None or (path == "builtin" and not Path(path).is_file()):
            note_inputs([BUILTIN])
            return _builtin()
        if names_network(path):
            from voxkin.model.pretrained import load_pretrained  # which builds on this module

            return load_pretrained(os.fspath(path))
        note_inputs([path])
        try:
            if Path(path).stat().st_size > MAX_FILE_BYTES:
                raise ModelError(f"{path}: a model file may have at most {MAX_FILE_BYTES:,} bytes")
            with Path(path).open("rb") as file:
                artifact.check_start(file.peek(64), str(path))
                return decode_model(file.read(), str(path))
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from error

    def save(self, path: PathLike) -> None:
        """Write the model to a file, whole or not at all.

        Parameters
        ----------
        path : str or path
            The file to write. It may replace another model.

        Raises
        ------
        VoxkinError
            With the code `bad_output`, if it cannot be written or would replace audio or a store.
        """
        with open_output(path, model=True) as file:
            file.write(artifact.encode(self))

    def __repr__(self) -> str:
        kinds = ", ".join(band.kind.name.lower() for band in self.bands)
        return f"<Model {self.system} for {kinds}; calibrated: {bool(self.calibrations)}>"

    @cached_property
    def adapts(self) -> bool:
        """Whether it can judge a trial by other voices: it takes audio, and scores by cosines."""
        scorers = [it.vector_scorer for band in self.bands for it in band.subsystems.values()]
        cosines = all(each and isinstance(each.comparer, Cosine) for each in scorers)
        return cosines and self.bands[0].kind is not FEATURES

    @cached_property
    def population_galleries(self) -> dict[str, Gallery]:
        """The people that it was calibrated on and keeps, ready to be scored."""
        return {bands: Gallery(self, it.voiceprints) for bands, it in self.populations.items()}

    def voiceprint(
        self,
        source: Source,
        role: Role = "either",
        *,
        channel: int | None = None,
        against: Collection[InputKind] = (),
        channel_type: str = "",
        max_seconds: float = MAX_SECONDS,
    ) -> Voiceprint:
        """Reduce a recording to what `compare` needs, so that it can be compared many times.

        It takes all the speech as one voice, with no check for a second.

        Parameters
        ----------
        source : path, Recording, bytes, binary file or (samples, rate)
            The recording.
        role : {"either", "enrollment", "test"}
            The side of a trial that it will be on. Saying so may save work.
        channel : int, optional
            The channel to take from a file that has several, counted from 0.
        against : collection, optional
            The `kind` of each voiceprint that it will be compared with. Saying so may save work.
        channel_type : str, optional
            The type of handset or line, for a model with feature mapping. It is otherwise inferred.
        max_seconds : float
            A longer recording is refused.

        Returns
        -------
        Voiceprint
            It serves with this model and its calibrations. `seconds` is its amount of speech.

        Raises
        ------
        VoxkinError
            If the recording cannot be read, or is not the kind of input that the model takes.
        """
        reading = Reading(
            channel=channel,
            max_seconds=max_seconds,
            role=role,
            against=against,
            channel_type=channel_type,
        )
        return as_one_voice(self, source, reading).voiceprint

    def compare(
        self,
        enrollment: Source | Voiceprint | Iterable[Source | Voiceprint],
        test: Source | Voiceprint,
        *,
        channel: int | None = None,
        people: tuple[Person, Person] = (None, None),
        without: Source | Voiceprint | None = None,
        false_accept_rate: float | None = None,
        max_seconds: float = MAX_SECONDS,
    ) -> Decision:
        """Decide whether two recordings are of one speaker.

        Parameters
        ----------
        enrollment, test : path, Recording, bytes, binary file, (samples, rate) or Voiceprint
            The known recording, or a list of them, and the questioned one. Known recordings that
            sound like two people make the answer inconclusive, unless their person is "all".
        channel : int, optional
            The channel to take from files that have several, counted from 0.
        people : pair of int, "all" or None
            The person to take from each side, as `diarize` numbers them. "all" takes the whole as
            one voice. Otherwise several people get an answer only if it holds for each of them.
        without : path, Recording, bytes, binary file, (samples, rate) or Voiceprint, optional
            A recording of someone to leave out, such as an agent, where no person is chosen.
        false_accept_rate : float, optional
            The largest share of impostors to accept. By default it is the model's own.
        max_seconds : float
            A longer recording is refused.

        Returns
        -------
        Decision
            Too little speech makes it inconclusive, and is no error.

        Raises
        ------
        VoxkinError
            If a recording cannot be read, or a voiceprint was made by another model.
        """
        rate = checked_rate(self, false_accept_rate)
        reading = Reading(channel=channel, max_seconds=max_seconds)
        return compared(self, enrollment, test, reading, people, without, rate).decision


def as_model(model: Model | PathLike | None) -> Model:
    """The model itself, the one in a file, or the built-in one."""
    return model if isinstance(model, Model) else Model.load(model)


def decode_model(data: bytes, name: str) -> Model:
    """A model from the bytes of its file, in any format. Errors call it `name`."""
    return artifact.decode(data, Model, name, migrate)


def new_model(system: str, bands: Sequence[Band], settings: dict[str, Any]) -> Model:
    """An uncalibrated model of these bands, with its identity."""
    return Model(system, artifact.fingerprint(_directed(bands, "both")), tuple(bands), settings)


def with_direction(model: Model, direction: Direction) -> Model:
    """The model with every subsystem scored in this direction. A change voids the calibration."""
    if all(it.direction == direction for band in model.bands for it in band.subsystems.values()):
        return model
    bands = _directed(model.bands, direction)
    return replace(model, bands=bands, calibrations={}, populations={}, validations={})


def checked_rate(model: Model, false_accept_rate: float | None) -> float:
    """The false-accept rate that was asked for, or else the model's own."""
    rate = model.false_accept_rate if false_accept_rate is None else false_accept_rate
    if not 0 < rate <= 0.5:
        raise SettingsError("the false-accept rate is a fraction above 0 and at most 0.5, as 0.01")
    return rate


def _directed(bands: Sequence[Band], direction: Direction) -> tuple[Band, ...]:
    def turned(band: Band) -> dict[str, Subsystem]:
        return {name: replace(each, direction=direction) for name, each in band.subsystems.items()}

    return tuple(replace(band, subsystems=turned(band)) for band in bands)


@cache
def _builtin() -> Model:
    return Model.load(BUILTIN)
