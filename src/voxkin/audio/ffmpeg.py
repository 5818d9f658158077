"""Decoding with FFmpeg, through PyAV: MP3, AAC, AMR, WMA and the containers of phones and video."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import groupby
from typing import Any, NamedTuple

import av
import numpy as np

from voxkin.arrays import Array
from voxkin.audio.stream import BLOCK, Blocks, Stream, conformed, skipping, to_float
from voxkin.audio.window import Window
from voxkin.errors import AudioError

_UNKNOWN = "is not audio in a known format, or is corrupt"
# FFmpeg's other demuxers include playlists, which open further files and URLs.
_CONTAINERS = "mov,matroska,amr,aac,asf,ogg,mp3,wav,caf,wv"
_BAD_PACKETS, _BAD_SHARE = 4, 0.05  # a join, a cut or a seek spoils a packet or two
_LEAD_SECONDS = 1  # decoded before a seek's target: an MP3 frame draws on those before it
_AT_ONCE = BLOCK // 8  # samples; Ctrl-C waits for them


class _Run(NamedTuple):
    rate: int
    samples: Array  # (frames, channels)
    seconds: float  # where it starts, by its timestamp


def open_stream(window: Window, demuxer: str | None = None) -> Stream:
    """Without a `demuxer`, FFmpeg tells the container from its content."""
    if (first := _first_run(window, demuxer)) is None:  # only a decoded frame is sure of its layout
        raise AudioError(_UNKNOWN)
    rate, channels = first.rate, first.samples.shape[1]

    def blocks(start: int) -> Blocks:
        # Only MP3's timestamps count its samples, and only until a join changes its rate.
        target = start / rate - _LEAD_SECONDS
        there = _first_run(window, demuxer, target) if demuxer == "mp3" and target > 0 else None
        target = target if there and there.rate == rate else 0
        with closing(_runs(window, demuxer, target)) as runs:
            if (run := next(runs, None)) is not None:
                passed = round((run.seconds - first.seconds) * rate)
                rated = (each[:2] for part in ([run], runs) for each in part)
                yield from skipping(conformed(rated, rate, channels), max(start - passed, 0))

    return Stream(rate, channels, 0, blocks)


def _first_run(window: Window, demuxer: str | None, from_seconds: float = 0) -> _Run | None:
    with closing(_runs(window, demuxer, from_seconds, at_once=1)) as runs:
        return next(runs, None)


def _runs(
    window: Window, demuxer: str | None, from_seconds: float = 0, at_once: int = _AT_ONCE
) -> Generator[_Run]:
    with closing(_frames(window, demuxer, from_seconds)) as frames:
        while batch := _batch(window, frames, at_once):
            for (rate, *_), group in groupby(batch, _form):
                alike = list(group)
                samples = np.concatenate(list(map(_samples, alike)))
                yield _Run(rate, to_float(samples), alike[0].time or 0)


def _batch(window: Window, frames: Iterator[Any], samples: int) -> list[Any]:
    batch = []
    try:
        with window.lent():
            while samples > 0 and (frame := next(frames, None)) is not None:
                batch.append(frame)
                samples -= frame.samples * len(frame.planes)
    except av.FFmpegError as error:
        raise AudioError(_UNKNOWN) from error
    return batch


def _frames(window: Window, demuxer: str | None, from_seconds: float) -> Generator[Any]:
    options = {"format_whitelist": demuxer or _CONTAINERS, "protocol_whitelist": "none"}
    options["max_pixels"] = "1"  # opening a file would decode its pictures too, whatever their size
    window.seek(0)
    with av.open(window, "r", format=demuxer, options=options) as container:
        if not container.streams.audio:
            raise AudioError("has no sound track")
        track, bad = container.streams.audio[0], 0
        if from_seconds > 0:
            container.seek(int(from_seconds / track.time_base), stream=track)
        for count, packet in enumerate(container.demux(track)):
            try:
                yield from packet.decode()
            except av.InvalidDataError as error:
                if (bad := bad + 1) > _BAD_PACKETS + _BAD_SHARE * count:
                    raise AudioError(f"is corrupt: {bad} of its packets cannot be read") from error


def _form(frame: Any) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name


def _samples(frame: Any) -> Array:
    rows: Array = frame.to_ndarray()  # one for each channel, or one of them all interleaved
    return rows.T if len(rows) > 1 else rows.reshape(frame.samples, -1)
