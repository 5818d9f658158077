"""The default system: supervectors of unlike front ends, with NAP, cosine and adaptive S-norm."""

from msgspec.structs import replace

from voxkin.frontend.cepstra import Spectrum
from voxkin.frontend.frames import FrontEndSettings
from voxkin.material.segments import Segmentation
from voxkin.material.sources import WIDEBAND
from voxkin.mixtures.training import MixtureSettings
from voxkin.scorers.normalization import Normalization
from voxkin.scorers.vectors import BackEnd
from voxkin.systems.recipe import Finishing, Recipe
from voxkin.systems.supervector_svm import Supervectors

SEGMENTS = Segmentation(5, 10, copies=2)
# Short windows and few bands blur the harmonics, which follow intonation more than the speaker.
_WIDEBAND = {
    "plp": Spectrum("plp", 20, 32, low_hz=20, high_hz=7600, window_ms=20, lpc_order=18),
    "linear": Spectrum("mfcc", 24, 32, "linear", low_hz=20, high_hz=7600, window_ms=20),
}
_TELEPHONE = {
    "mfcc": Spectrum("mfcc", 18, 24, low_hz=60, high_hz=3800),
    "plp": Spectrum("plp", 16, 24, low_hz=100, high_hz=3800, window_ms=20, lpc_order=14),
    "linear": Spectrum("mfcc", 18, 24, "linear", low_hz=100, high_hz=3800),
}


def front_ends(rate: int) -> dict[str, FrontEndSettings]:
    spectra = _WIDEBAND if rate == WIDEBAND else _TELEPHONE
    return {
        name: FrontEndSettings(
            replace(spectrum, band_floor_db=32, cliff_db=16), deltas=1, energy="all"
        )
        for name, spectrum in spectra.items()
    }


def recipe(rate: int) -> Recipe:
    members = {
        name: Supervectors(
            frontend=frontend,
            cohort=Normalization(norm="s", top=200, cohort_size=400, cohort_copies=0.4),
            segmentation=SEGMENTS,
            backend=BackEnd(nap_rank=120, nap_softness=0.45, nap_total=0.4),
            mixture=MixtureSettings(components=128, max_frames=300_000),
            quiet_weight=0.35,
        )
        for name, frontend in front_ends(rate).items()
    }
    return Recipe(members, Finishing(calibrate=True, telephone_band=True, caution=True))
