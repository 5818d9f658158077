"""What a case report says of each recording, so that anyone can find the same audio again."""

import hashlib
import os
import sys
from typing import Any

from voxkin.arrays import as_array
from voxkin.audio.bandwidth import upper_edge
from voxkin.audio.reading import channel_taken, count_channels, describe, read_pieces, start_of
from voxkin.audio.signal import Source, Upload
from voxkin.data.recording import Recording
from voxkin.files import STANDARD
from voxkin.model.diarization import who_speaks_when
from voxkin.model.voices import Person, Voices
from voxkin.reports.document import bands_in_words, file_digest


def exhibit(source: Source, channel: int | None, person: Person, heard: Voices) -> dict[str, str]:
    """The source must be one that can be read again."""
    taken, seconds, edge, rate = channel_taken(source, channel), 0.0, 0.0, 0
    for piece in read_pieces(source, channel=taken):
        seconds, edge, rate = seconds + piece.seconds, max(edge, upper_edge(piece)), piece.rate
    start, voiceprint = start_of(source), heard.each[0].voiceprint
    band = f"; taken as {bands_in_words(voiceprint.kind)}" if voiceprint.speech else ""
    facts = {
        "Name": describe(source),
        "SHA-256": _digest(source),
        "Channel": f"{taken + 1} of {count_channels(source)}",
        "Range": f"{start:.2f} to {start + seconds:.2f} s",
        "Bandwidth": f"up to {edge / 1000:.1f} kHz, sampled at {rate / 1000:g} kHz{band}",
        "Speech used": f"{sum(each.voiceprint.seconds for each in heard.each):.1f} s",
    }
    if heard.turns:
        chosen = f"; person {person} was used" if person else ""
        facts["People"] = f"{who_speaks_when(heard.turns)}, as the model tells them apart{chosen}"
    elif person == "all":
        facts["People"] = "all the speech was taken as one voice, with no check"
    return facts


def _digest(source: Any) -> str:
    """Of the whole file, whatever part of it was used; or of an array's samples."""
    source = Recording.parse(source) if isinstance(source, str | os.PathLike) else source
    if isinstance(source, Recording) and source.path != STANDARD:
        return file_digest(source.path)
    if isinstance(source, tuple | list):
        return f"{hashlib.sha256(as_array(source[0]).tobytes()).hexdigest()} (of the samples)"
    file: Any = sys.stdin.buffer if isinstance(source, Recording) else source
    if hasattr(file := file.file if isinstance(file, Upload) else file, "read"):
        file.seek(0)
        file = file.read()
    return hashlib.sha256(file).hexdigest()
