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
from voxkin.frontend.inputs import WIDEBAND
from voxkin.frontend.speech import Speech
from voxkin.model.band import POOLED, Band, Subsystem
from voxkin.model.model import BUILTIN, Model, new_model

EXAMPLES = BUILTIN.with_name("examples")
_TOLERANCE = 0.02  # of a cosine


class Figures(msgspec.Struct):
    """All that Voxkin ships of a named network. `recipes/pretrained.py` measures them."""

    builtin: str  # the identity of the model whose condition embedders gave the cues
    similarities: Array  # of each pair of example clips
    calibrations: dict[str, ConditionAwareCalibration]


def load_pretrained(name: str) -> Model:
    """A named network with its calibration, or any other with raw cosines."""
    network = fetch_network(name)
    if not (pinned := as_pinned(name)):
        return around(network, "onnx")
    model, figures = around(network, pinned[0].name), read_figures(pinned[0].name)
    found = Cache.open().array(("examples", model.identity), lambda: similarities(network))
    if not (error := abs(found - figures.similarities).max()) <= _TOLERANCE:
        raise ModelError(
            f"{name}: is not the network that {pinned[0].name} was calibrated with: a similarity "
            f"of the example clips is off by {error:.2f}. Give its path alone for raw scores"
        )
    credit = f"{pinned[0].credit} The rest is from the built-in model. {Model.load().credit}"
    return replace(model, calibrations=dict(figures.calibrations), credit=credit)


def around(network: Network, system: str) -> Model:
    """It scores by plain cosines. The built-in model lends its measures of rooms and lines."""
    builtin, scorer = Model.load(), VectorScorer(network, (), Cosine())
    bands = [
        Band(it.kind, {"neural": Subsystem({POOLED: scorer}, "forward")}, condition=it.condition)
        for it in builtin.bands
        if it.kind.rate <= network.frontend.settings.rate
    ]
    return replace(new_model(system, bands, {}), mean_conditions=builtin.mean_conditions)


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
