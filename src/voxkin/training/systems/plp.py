"""What the systems of the CMLLR-SVM paper (Ferràs et al., 2007) share."""

from voxkin.frontend.cepstra import Spectrum
from voxkin.frontend.frames import FrontEndSettings
from voxkin.frontend.inputs import WIDEBAND, InputKind
from voxkin.frontend.voicing import VadSettings

# Every step of the paper's pipeline. Defaults leave out what did not help on development data.
PAPER = {
    "low_hz": 0,
    "high_hz": 3800,
    "hangover": 0,
    "feature_mapping": True,
    "normalization": "warp",
    "direction": "both",
}
GMM_PAPER = {"fixed_point": False, "cohort_seconds": 300}
# In a range of ±1/D, the margin stays hard only at D times the cost.
SVM_PAPER = {"min_max_power": 1, "svm_cost": 1e7}
CMLLR_PAPER = {"fixed_point": False, "passes": 4, "adaptive_frames": 0}


def front_end(kind: InputKind) -> FrontEndSettings:
    """15 Mel-PLP cepstra, with their deltas and double deltas and those of energy: 47 features."""
    wide = kind is WIDEBAND
    spectrum = Spectrum(
        features="plp",
        cepstra=15,
        bands=32 if wide else 24,
        low_hz=0 if wide else 150,
        high_hz=7600 if wide else 3800,
        window_ms=30,
        lpc_order=20,
    )
    detection = VadSettings(periodicity=0.65, hangover=4) if wide else VadSettings(periodicity=0.5)
    return FrontEndSettings(spectrum, detection, energy="deltas")
