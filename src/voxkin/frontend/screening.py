"""Whether a sound is speech at all. Hum, tones, sirens and music are periodic too."""


from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.speech import Speech
from voxkin.frontend.voicing import Detection


def speech_seconds(speech: Speech) -> float:
    """How much speech there is: none, if the periodic sound does not behave like a voice."""
    return float(speech.voicing.speech(Detection()).sum()) / FRAME_RATE
