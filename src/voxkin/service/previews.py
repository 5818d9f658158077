"""What the page shows of an upload, and plays of it. Nothing is stored."""

import io

import msgspec
import numpy as np
import soundfile

from voxkin.audio.reading import channel_taken, count_channels, read_pieces, start_of
from voxkin.audio.signal import Upload
from voxkin.errors import AudioError
from voxkin.frontend.inputs import WIDEBAND, kind_of
from voxkin.frontend.speech import Speech
from voxkin.model.diarization import Turn, TurnFinder, count_people
from voxkin.model.model import Model

_PEAKS, _FINE_RATE = 600, 200  # in a whole recording; and in a second, before they are thinned


class Overview(msgspec.Struct):
    """One channel of a recording. Channels are numbered from 1."""

    channels: int
    channel: int
    is_call: bool  # there is a person on each channel, so one must be chosen
    seconds: float
    speech_seconds: float
    wideband: bool
    peaks: list[float]  # of the waveform, evenly over its length, with the highest at 1
    people: int
    turns: list[Turn]


def overview(model: Model, audio: Upload, channel: int | None, max_seconds: float) -> Overview:
    """Of the channel that was asked for; or else of the one that would be taken, or the first."""
    try:
        taken, is_call = channel_taken(audio, channel, max_seconds), False
    except AudioError as error:
        if error.code != "two_channels":
            raise
        taken, is_call = 0, True
    finder, peaks = TurnFinder(model, fine=True), [np.zeros(1, np.float32)]
    seconds = speech_seconds = wideband_seconds = 0.0
    for piece in read_pieces(audio, channel=taken, max_seconds=max_seconds):
        finder.add(piece, speech := Speech(piece, (kind := kind_of(piece)).rate))
        seconds, speech_seconds = seconds + piece.seconds, speech_seconds + speech.seconds
        wideband_seconds += speech.seconds * (kind is WIDEBAND)
        starts = np.arange(0, len(piece.samples), piece.rate // _FINE_RATE)
        peaks.append(np.maximum.reduceat(abs(piece.samples), starts))
    fine, turns = np.concatenate(peaks), finder.turns(start_of(audio))
    thinned = np.maximum.reduceat(fine, np.arange(_PEAKS) * len(fine) // _PEAKS).astype(float)
    return Overview(
        count_channels(audio),
        taken + 1,
        is_call,
        round(seconds, 2),
        round(speech_seconds, 2),
        wideband_seconds > speech_seconds / 2,
        (thinned / max(thinned.max(), 1e-3)).round(2).tolist(),
        count_people(turns),
        turns,
    )


def playable(audio: Upload, channel: int | None, max_seconds: float) -> bytes:
    """One channel as WAV, since browsers cannot decode telephone formats or play one side."""
    with soundfile.SoundFile(wav := io.BytesIO(), "w", WIDEBAND.rate, 1, format="WAV") as file:
        for piece in read_pieces(audio, channel=channel, max_seconds=max_seconds):
            # Floats may come on the scale of integers.
            file.write(piece.at(WIDEBAND.rate).samples / abs(piece.samples).max(initial=1))
    return wav.getvalue()
