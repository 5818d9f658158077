"""The default system: supervectors of several front ends, with NAP, cosine and adaptive S-norm."""

from msgspec.structs import replace

from voxkin.backend.normalization import Normalization
from voxkin.frontend.cepstra import Spectrum
from voxkin.frontend.frames import FrontEndSettings
from voxkin.frontend.inputs import WIDEBAND, InputKind
from voxkin.mixtures.training import MixtureSettings
from voxkin.training.back_end import BackEnd
from voxkin.training.conditions import CONDITION_SEGMENTS, condition_front_end
from voxkin.training.recipe import ModelOptions, Recipe
from voxkin.training.systems.supervector_svm import Supervectors

# Short windows and few bands blur the harmonics, which follow intonation more than the speaker.
_WIDEBAND = {"linear": Spectrum("mfcc", 24, 32, "linear", low_hz=20, high_hz=7600, window_ms=20)}
_TELEPHONE = {
    "mfcc": Spectrum("mfcc", 18, 24, low_hz=60, high_hz=3800),
    "linear": Spectrum("mfcc", 18, 24, "linear", low_hz=100, high_hz=3800),
}


def front_ends(kind: InputKind) -> dict[str, FrontEndSettings]:
    """The PLP front end that conditions are measured on, and others with the same floors."""
    plp = condition_front_end(kind)
    floors = {"band_floor_db": plp.spectrum.band_floor_db, "cliff_db": plp.spectrum.cliff_db}
    spectra = _WIDEBAND if kind is WIDEBAND else _TELEPHONE
    others = {name: replace(plp, spectrum=replace(it, **floors)) for name, it in spectra.items()}
    return {"plp": plp, **others}


def recipe(kind: InputKind) -> Recipe:
    """A subsystem for each front end, fused by the calibration."""
    subsystems = {
        name: Supervectors(
            frontend=frontend,
            cohort=Normalization(norm="s", top=200, cohort_size=400, cohort_copies=0.4),
            segmentation=CONDITION_SEGMENTS,
            backend=BackEnd(nap_rank=120, nap_softness=0.45, nap_total=0.4),
            mixture=MixtureSettings(components=128, max_frames=300_000),
            quiet_weight=0.35,
        )
        for name, frontend in front_ends(kind).items()
    }
    options = ModelOptions(calibrate=True, telephone_band=True, condition_discount=True)
    # Fixed point saved no time here, and raised the development lists' EER by 3%.
    return Recipe(subsystems, options).changed({"fixed_point": False})
