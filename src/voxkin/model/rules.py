"""The constants that turn evidence into decisions. A model's file holds them."""

from voxkin.frontend.inputs import FEATURES
from voxkin.model.voiceprint import Voiceprint
from voxkin.settings import Settings


class DecisionRules(Settings, frozen=True):
    """What governs a decision, besides the calibrations."""

    min_speech_seconds: float = 1.25  # with the margins that the detector keeps around voicing
    reject_below: float = 0.0  # a log ratio
    impostor_tail: float = 0.64  # their share past a high ratio x falls as exp(−x / this)
    stream_checkpoints: tuple[int, ...] = (3, 6, 12, 24)  # seconds of speech
    changed_below: float = -3.0  # the ratio of a stream's latest speech that ends an accept

    @property
    def checkpoint_share(self) -> float:
        """The share of the false-accept rate for each of a stream's early decisions.

        A threshold spends half of its rate, so they and the final decision stay within the whole.
        """
        return 1 / len(self.stream_checkpoints)

    def why_unusable(self, voiceprint: Voiceprint) -> str:
        """Why it cannot be scored, as the end of a sentence; empty if it can."""
        seconds, needed = voiceprint.seconds, self.min_speech_seconds
        if not voiceprint.speech:
            return voiceprint.fault or "has no speech"
        if voiceprint.kind is not FEATURES and seconds < needed:
            return f"has {seconds:.1f} s of speech, and {needed} s are needed"
        return ""
