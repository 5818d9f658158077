"""Is this the same speaker? The whole public API is listed here, and loaded on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_HOMES = {
    "data.corpus": ["Utterance", "read_corpus"],
    "data.recording": ["Recording"],
    "data.score_files": ["read_scores", "write_scores"],
    "data.trials": ["Trials", "read_trials"],
    "errors": ["VoxkinError"],
    "jobs.calibrating": ["calibrate"],
    "jobs.exporting": ["embed", "features"],
    "jobs.running": ["Run"],
    "jobs.scoring": ["score"],
    "jobs.training": ["train"],
    "mixtures.cmllr": ["Transform", "TransformSettings", "estimate_cmllr"],
    "mixtures.gmm": ["DiagonalGmm"],
    "mixtures.mllr": ["estimate_mllr", "estimate_mllr_covariance"],
    "model": ["Model", "compare"],
    "scores.bootstrap": ["paired_change"],
    "scores.evaluation": ["evaluate"],
    "scores.fusion": ["fuse"],
    "scores.metrics": ["Costs", "measure"],
    "store.identification": ["Identification"],
    "store.rows": ["Speaker"],
    "store.speakers": ["Store"],
    "streaming": ["Stream"],
    "verification.decision": ["Decision"],
}

if TYPE_CHECKING:
    from voxkin.data.corpus import Utterance as Utterance
    from voxkin.data.corpus import read_corpus as read_corpus
    from voxkin.data.recording import Recording as Recording
    from voxkin.data.score_files import read_scores as read_scores
    from voxkin.data.score_files import write_scores as write_scores
    from voxkin.data.trials import Trials as Trials
    from voxkin.data.trials import read_trials as read_trials
    from voxkin.errors import VoxkinError as VoxkinError
    from voxkin.jobs.calibrating import calibrate as calibrate
    from voxkin.jobs.exporting import embed as embed
    from voxkin.jobs.exporting import features as features
    from voxkin.jobs.running import Run as Run
    from voxkin.jobs.scoring import score as score
    from voxkin.jobs.training import train as train
    from voxkin.mixtures.cmllr import Transform as Transform
    from voxkin.mixtures.cmllr import TransformSettings as TransformSettings
    from voxkin.mixtures.cmllr import estimate_cmllr as estimate_cmllr
    from voxkin.mixtures.gmm import DiagonalGmm as DiagonalGmm
    from voxkin.mixtures.mllr import estimate_mllr as estimate_mllr
    from voxkin.mixtures.mllr import estimate_mllr_covariance as estimate_mllr_covariance
    from voxkin.model import Model as Model
    from voxkin.model import compare as compare
    from voxkin.scores.bootstrap import paired_change as paired_change
    from voxkin.scores.evaluation import evaluate as evaluate
    from voxkin.scores.fusion import fuse as fuse
    from voxkin.scores.metrics import Costs as Costs
    from voxkin.scores.metrics import measure as measure
    from voxkin.store.identification import Identification as Identification
    from voxkin.store.rows import Speaker as Speaker
    from voxkin.store.speakers import Store as Store
    from voxkin.streaming import Stream as Stream
    from voxkin.verification.decision import Decision as Decision
else:
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"voxkin.{home}"), name)
        raise AttributeError(f"module 'voxkin' has no attribute {name!r}")
