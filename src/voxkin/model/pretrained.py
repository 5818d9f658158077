"""Models that need no training: a network from elsewhere, with the built-in model's other parts."""

from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from voxkin.arrays import Array
from voxkin.audio.reading import read_audio
from voxkin.backend.comparers import Cosine
from voxkin.backend.condition_aware import ConditionAwareCalibration
from voxkin.backend.vectors import VectorScorer
from voxkin.cache import Cache
from voxkin.embedders.hub import as_pinned, fetch_network
from voxkin.embedders.network import Network
from voxkin.errors import ModelError
from voxkin.evaluation.validation import Validation
from voxkin.frontend.inputs import WIDEBAND
from voxkin.frontend.speech import Speech
from voxkin.model.band import POOLED, Band, Subsystem
from voxkin.model.model import BUILTIN, Model, new_model

EXAMPLES = BUILTIN.with_name("examples")
_TOLERANCE = 0.02  # of a cosine


class Figures(msgspec.Struct):
    """All that Voxkin ships of a named network. `recipes/pretrained.py` measures them."""

    builtin: str  # the identity of the model whose parts gave the cues
    similarities: Array  # of each pair of example clips
    calibrations: dict[str, ConditionAwareCalibration]
    validations: dict[str, Validation]


def load_pretrained(name: str) -> Model:
    """A named network with its calibration, or any other with raw cosines."""
    network = fetch_network(name)
    if not (pinned := as_pinned(name)):
        return around(network, "onnx")
    model, figures = around(network, pinned[0].name, advised=True), read_figures(pinned[0].name)
    found = Cache.open().array(("examples", model.identity), lambda: similarities(network))
    if not (error := abs(found - figures.similarities).max()) <= _TOLERANCE:
        raise ModelError(
            f"{name}: is not the network that {pinned[0].name} was calibrated with: a similarity "
            f"of the example clips is off by {error:.2f}. Give its path alone for raw scores"
        )
    credit = f"{pinned[0].credit} The rest is from the built-in model. {Model.load().credit}"
    model = replace(model, calibrations=dict(figures.calibrations), credit=credit)
    return replace(model, validations=figures.validations)


def around(network: Network, system: str, *, advised: bool = False) -> Model:
    """It scores by plain cosines. The built-in model lends its measures of rooms and lines.

    With no cohort, a cosine cannot tell alike voices from a kind of voice that the network finds
    all alike, such as children's. So a calibration may be `advised` by the built-in supervectors.
    """
    builtin, scorer, bands = Model.load(), VectorScorer(network, (), Cosine()), []
    advisers = ("plp",) * advised
    for band in builtin.bands:
        if band.kind.rate <= network.frontend.settings.rate:
            subsystems = {"neural": Subsystem({POOLED: scorer}, "forward")}
            subsystems |= {name: band.subsystems[name] for name in advisers}
            bands.append(Band(band.kind, subsystems, None, band.condition, advisers, advisers))
    model = new_model(system, bands, {})
    return replace(model, mean_conditions=builtin.mean_conditions, coarse_voiceprints=advised)


def similarities(network: Network) -> Array:
    """The cosine of each pair of example clips, which shows a wrong file or front end."""
    clips = (Speech(read_audio(each), WIDEBAND.rate) for each in sorted(EXAMPLES.glob("*.ogg")))
    rows = Cosine().enroll(np.array([network(network.frontend(each)) for each in clips]))
    cosines: Array = (rows @ rows.T)[np.triu_indices(len(rows), 1)]
    return cosines


def figures_path(name: str) -> Path:
    """Where the package keeps a named network's `Figures`."""
    return BUILTIN.with_name(f"{name}.json")


def read_figures(name: str) -> Figures:
    """Those of a named network."""
    data = figures_path(name).read_bytes()
    return msgspec.json.decode(data, type=Figures, dec_hook=lambda _, values: np.array(values))
