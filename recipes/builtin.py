"""Rebuild the built-in model: our network and supervectors, calibrated over many populations.

    python ../shared/speech/prepare DATA
    python recipes/builtin.py DATA

It needs the `torch` extra. Each stage is kept in the cache, so an interrupted run resumes.
"""

import argparse
import logging
import shutil
from pathlib import Path

from cast import cast
from diarizer import with_diarizer
from msgspec.structs import replace
from neighbors import simulate, with_neighbors
from population_calibration import calibrated
from populations import SPEECH, gather, training_rooms

import voxkin
from voxkin.backend.normalization import Normalization
from voxkin.frontend.frames import FrontEndSettings, Spectral
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND
from voxkin.model.band import POOLED
from voxkin.model.model import BUILTIN, new_model
from voxkin.settings import flatten
from voxkin.training.cohorts import evenly, with_cohort
from voxkin.training.fitting import fit_band
from voxkin.training.recipe import ModelOptions, Recipe
from voxkin.training.scan import as_calls, scan_corpus
from voxkin.training.systems import default, xvector
from voxkin.training.training_set import Common, TrainingSet

CREDIT = (
    "Trained and calibrated on excerpts of LibriSpeech (© 2014 Vassil Panayotov, CC BY 4.0; "
    "Panayotov, Chen, Povey and Khudanpur, ICASSP 2015), speechocean762 (Zhang et al., "
    "Interspeech 2021), Mozilla Common Voice (CC0; Ardila et al., LREC 2020), Speech Commands "
    "(CC BY 4.0; Warden, 2018), CREMA-D (Open Database License; Cao et al., IEEE Transactions on "
    "Affective Computing, 2014) and Arabic Speech Commands (CC BY 4.0; Ghandoura, Hjabo and "
    "Al Dakkak, 2021), with rooms from itsmusician's IR-Library (MIT)."
)
_COHORT = Normalization(norm="s", top=150, cohort_size=500, cohort_seconds=10, cohort_copies=0.5)
_VARIED_SECONDS = 4  # of speech, in the recordings that cohorts are drawn from


def uncalibrated(data: Path, cache) -> voxkin.Model:
    """The network learns from everyone. Supervectors gain nothing from `crowd` but a cohort."""
    train, crowd = (
        scan_corpus(each, None, cache, features=False, skip_bad=False)
        for each in (data / "wide/train.csv", SPEECH / "crowd/crowd.csv")
    )
    (rooms := data / "rooms").mkdir(exist_ok=True)
    for path in training_rooms():
        shutil.copyfile(path, rooms / path.name)
    varied = [it for it in train + crowd if it.speech > _VARIED_SECONDS and it.kind is WIDEBAND]
    common, bands, settings = Common(train + crowd), [], {}

    def heard(utterances, kind, most: int | None = None) -> TrainingSet:
        chosen = evenly(utterances, most) if most else utterances
        chosen = as_calls(chosen, cache) if kind is TELEPHONE else chosen
        return TrainingSet(chosen, kind, cache, Spectral(FrontEndSettings()), common)

    for kind in TELEPHONE, WIDEBAND:
        chosen = _supervectors(kind)
        plain = {name: replace(each, cohort=Normalization()) for name, each in chosen.items()}
        band = fit_band(Recipe(plain, ModelOptions(condition_discount=True)), heard(train, kind))
        cohort, found = heard(varied, kind, _COHORT.cohort_size), {}
        for name, each in band.subsystems.items():
            scorer = with_cohort(each.vector_scorer, cohort, _COHORT)
            found[name] = replace(each, scorers={POOLED: scorer})
        neural = Recipe(xvector.recipe(kind).subsystems).changed({"rooms": str(rooms)})
        network = fit_band(neural, heard(varied, kind, 1500)).subsystems
        network = {name: _halved_cohort(each) for name, each in network.items()}
        subsystems = {"plp": found["plp"], **network, **found}  # the bands' common ones first
        bands.append(replace(band, subsystems=subsystems, cue_subsystems=("plp", "xvector")))
        settings[str(kind)] = flatten(chosen | neural.changed({"rooms": rooms.name}).subsystems)
    return replace(new_model("builtin", bands, settings), credit=CREDIT, coarse_voiceprints=True)


def _halved_cohort(subsystem):
    """At half precision, which keeps the file under 20 MB."""
    scorer = subsystem.scorers[POOLED]
    cohort = replace(scorer.cohort, means=scorer.cohort.means.astype("float16"))
    return replace(subsystem, scorers={POOLED: replace(scorer, cohort=cohort)})


def _supervectors(kind) -> dict:
    """As many of the default system's as fit into a voiceprint of 8 KB."""
    every = default.recipe(kind).changed({"linear.components": 96}).subsystems
    names = ["plp", "linear"] if kind is WIDEBAND else ["plp"]
    return {name: replace(every[name], cohort=_COHORT) for name in names}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=BUILTIN)
    args = parser.parse_args()
    logging.basicConfig()
    logging.getLogger("voxkin").setLevel(logging.DEBUG)
    with voxkin.Run().started() as cache:
        model, groups = gather(uncalibrated(args.data, cache), args.data, cache)
        model = with_diarizer(calibrated(model, groups))
        with_neighbors(model, simulate(model, cast(model, args.data, cache))).save(args.output)
