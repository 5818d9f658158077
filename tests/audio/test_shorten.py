"""Random streams against two other decoders: FFmpeg's for PCM, and desphere's for µ-law."""

import io

import av
import desphere
import numpy as np
import pytest
import soundfile
from coding import by_sndfile, long, shorten, signed, sphere, unsigned
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from voxkin.audio import shorten as decoder
from voxkin.audio.reading import read_audio
from voxkin.errors import AudioError

ZERO, RESIZE, RESCALE, LPC, VERBATIM = (unsigned(command, 2) for command in (8, 5, 6, 7, 9))


def sides(data, channels):
    return np.stack([read_audio(data, channel=n).samples for n in range(channels)], 1) * 32768


def residuals(values, width=3):
    return "".join(signed(int(value), width) for value in values)


@given(st.integers(0, 2**32), st.integers(1, 2), st.sampled_from([0, 4]))
def test_pcm(seed, channels, means):
    random, size = np.random.default_rng(seed), 8
    header = by_sndfile(np.zeros((0, channels)), 8000)  # FFmpeg wants a WAV's header first
    bits = VERBATIM + unsigned(len(header), 5) + "".join(unsigned(byte, 8) for byte in header)
    for turn in range(12):
        if turn == 9:
            bits += RESIZE + long(size := 5)
        for _ in range(channels):
            bits += RESCALE + unsigned(int(random.integers(3)), 2)
            command = random.integers(4) if turn % 2 else random.choice([0, 7])
            bits += unsigned(int(command), 2) + unsigned(3, 3)
            if command == 7:
                bits += unsigned(4, 2) + residuals(random.integers(-7, 8, 4), 5)
            bits += residuals(random.integers(-9, 20, size))
        bits += ZERO * channels * (turn % 2)
    stream = shorten(bits, channels=channels, block=8, order=4, means=means)
    with av.open(io.BytesIO(stream), format="shn") as container:
        expected = np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)]).T
    assert len(expected) > 100
    assert_array_equal(sides(sphere(stream, len(expected), channels), channels), expected)


@pytest.mark.parametrize("shift", range(8))
def test_mu_law(shift):
    reach = [128, 120, 108, 94, 79, 64, 48, 32][shift]  # the values that there are codes for
    bits = RESCALE + unsigned(shift, 2) + unsigned(0, 2) + unsigned(6, 3)
    bits += residuals(range(-reach, reach), 6)
    data = sphere(shorten(bits, kind=8, block=2 * reach), 2 * reach, coding="ulaw")
    expected = soundfile.read(io.BytesIO(desphere.transcode_bytes(data)), dtype="int16")[0]
    assert_array_equal(sides(data, 1)[:, 0], expected)


def test_blocks_join_and_the_stated_length_is_not_trusted(shared, monkeypatch):
    data = (shared / "formats/audio/123_2ulaw_shn.sph").read_bytes()
    expected = sides(data, 2)
    monkeypatch.setattr(decoder, "BLOCK", 1000)
    assert_array_equal(sides(data.replace(b"-i 37120", b"-i 00120"), 2), expected)


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        (shorten(ZERO, version=1), "shorten version 1"),
        (shorten(ZERO, kind=10), "sample type 10"),
        (shorten(ZERO, channels=0), "0 channels"),
        (shorten(ZERO * 100)[:-20], "cut short"),
        (shorten(ZERO)[:7], "cut short"),
        (shorten(RESIZE + long(2**24) + ZERO), "damaged"),
        (shorten(ZERO + RESIZE + long(99) + ZERO, channels=2), "damaged"),
        (shorten(LPC + unsigned(1, 3) + unsigned(40, 2)), "damaged"),
        (shorten(RESCALE + unsigned(99, 2) + ZERO), "damaged"),
        (shorten(ZERO * 9000, block=8192), "unpacks to"),
    ],
    ids=range(10),
)
def test_bad_streams(stream, cause):
    with pytest.raises(AudioError, match=cause):
        read_audio(sphere(stream, 256))
