"""The default system: supervectors of unlike front ends, with NAP, cosine and adaptive S-norm."""

from msgspec.structs import replace

from voxkin.frontend.cepstra import Spectrum
from voxkin.frontend.frames import FrontEndSettings
from voxkin.frontend.voicing import Detection
from voxkin.material.segments import Segmentation
from voxkin.material.sources import WIDEBAND
from voxkin.scorers.normalization import Normalization
from voxkin.scorers.vectors import BackEnd
from voxkin.systems.recipe import Finishing, Recipe
from voxkin.systems.supervector_svm import Supervectors


def front_end(rate: int, *, deltas: int = 1, **spectrum: object) -> FrontEndSettings:
    wide = rate == WIDEBAND
    usual = (
        Spectrum(cepstra=24, bands=40, low_hz=20, high_hz=7600)
        if wide
        else Spectrum(cepstra=20, bands=24, low_hz=100, high_hz=3800)
    )
    return FrontEndSettings(replace(usual, **spectrum), Detection(periodicity=0.55), deltas, "all")


def recipe(rate: int) -> Recipe:
    members = {
        name: Supervectors(
            frontend=front_end(rate, **spectrum),
            cohort=Normalization(norm="s", top=100, cohort_size=400),
            segmentation=Segmentation(5, 10, copies=1),
            backend=BackEnd(nap_rank=80, nap_softness=0.67),
        )
        for name, spectrum in {
            "plp": {"features": "plp", "lpc_order": 20},
            "linear": {"scale": "linear"},
        }.items()
    }
    return Recipe(members, Finishing(calibrate=True, telephone_band=True))
