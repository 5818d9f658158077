import hashlib
import io
import os
import struct
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from voxkin.audio.reading import describe, read_audio, read_pieces
from voxkin.audio.signal import Audio
from voxkin.data.recording import Recording
from voxkin.errors import AudioError

PCM = "f4fa1f091d261ba04b7b11ebf89e7950"
PUBLIC = {  # frames, channels, MD5
    "pcm_le.sph": (23001, 1, PCM),
    "pcm_be.sph": (23001, 1, PCM),
    "pcm_le_hdr2048.sph": (23001, 1, PCM),
    "sphere_named_TIMIT_style.WAV": (23001, 1, PCM),
    "ulaw_2ch.sph": (11501, 2, "652b503313247f3286246028337324d1"),
    "alaw.wav": (11501, 1, None),
    "ulaw.wav": (11501, 1, None),
    "gsm610.wav": (11520, 1, None),
    "imaadpcm.wav": (11615, 1, None),
    "msadpcm.wav": (12000, 1, None),
    "pcm24_ext_48k.wav": (69003, 1, None),
    "piped_unknown_length.wav": (23001, 1, None),
    "123_1pcle_shn.sph": (37120, 1, "e2e1bacd948ee7db132c08bdc4e942e3"),
    "123_2ulaw_shn.sph": (37120, 2, "f1838f27e1470562781654d7772c1720"),
    "123_2alaw.sph": (37120, 2, "7471add6ecfc6366ff8617550d604ff2"),
    "stereo.sph": (8000, 2, "fb0fd9b61916b1b8f423d9677002cc4d"),
    "RIFX-16bit-mono.wav": (48000, 1, None),
    "RF64-16bit-8kHz-stereo-reaper.wav": (77499, 2, None),
    "32bitIEEE-16kHz-bext-mono.wav": (27429, 1, None),
    "16bit-8kHz-1c-reaper-utf8cue.wav": (9178, 1, None),
    "test1_empty.wav": (0, 1, None),
}


def tone(rate, seconds=1.0):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate, dtype=np.float32)


def encoded(samples, rate, format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format)
    return file.getvalue()


def through_av(path, codec, rate, format=None):
    with av.open(str(path), "w", format=format) as container:
        stream = container.add_stream(codec, rate=rate, layout="mono")
        stream.codec_context.bit_rate, container.metadata["title"] = 64000, "Memo"
        frame = av.AudioFrame.from_ndarray(tone(rate)[None], "flt", "mono")
        frame.sample_rate = rate
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def pitch(audio):
    return np.abs(np.fft.rfft(audio.samples)).argmax() / audio.seconds


@pytest.mark.parametrize("name", PUBLIC)
def test_public_files(shared, name):
    frames, channels, md5 = PUBLIC[name]
    path = shared / "formats/audio" / name
    sides = np.stack([read_audio(f"{path}:{i + 1}").samples for i in range(channels)], axis=1)
    assert sides.shape == (frames, channels)
    assert sides.dtype == np.float32
    if md5:
        assert hashlib.md5((sides * 32768).astype("<i2").tobytes()).hexdigest() == md5
    elif frames:
        np.testing.assert_array_equal(
            sides, soundfile.read(path, frames, 0, None, "float32", True)[0]
        )


@pytest.mark.parametrize(
    "coding",
    ["WAV FLOAT", "WAV PCM_U8", "FLAC PCM_24", "NIST ULAW", "OGG OPUS", "MP3 MPEG_LAYER_III"],
)
def test_formats_are_known_by_content(tmp_path, coding):
    path = tmp_path / "misnamed é.wav"
    path.write_bytes(encoded(tone(48000), 48000, *coding.split()))
    audio = read_audio(path)
    assert audio.rate == 48000
    assert pitch(audio) == pytest.approx(440, abs=2)
    assert audio.samples.std() == pytest.approx(0.354, abs=0.02)


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [("a.m4a", "aac", 44100), ("a.webm", "libopus", 48000)],
)
def test_phone_memos(tmp_path, name, codec, rate):
    path = through_av(tmp_path / name, codec, rate)
    audio = read_audio(path)
    assert (audio.rate, round(audio.seconds, 1)) == (rate, 1.0)
    assert pitch(audio) == pytest.approx(440, abs=2)
    part = read_audio(f"{path}@0.25-0.5").samples
    np.testing.assert_array_equal(part, audio.samples[rate // 4 : rate // 2])


def test_tags_that_are_not_utf_8(tmp_path):
    data = through_av(tmp_path / "a.m4a", "aac", 16000).read_bytes()
    assert b"Memo" in data
    assert read_audio(io.BytesIO(data.replace(b"Memo", b"M\xe9mo"))).rate == 16000


def test_amr():
    audio = read_audio(io.BytesIO(b"#!AMR\n" + (b"\x3c" + bytes(31)) * 50))  # 20 ms frames
    assert (audio.rate, audio.seconds) == (8000, 1)


def test_a_playlist_opens_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    through_av(tmp_path / "other.m4a", "aac", 16000)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.m4a\n")
    with pytest.raises(AudioError, match="not audio"):
        read_audio("list.wav")


@given(arrays(np.int16, st.tuples(st.integers(4, 300), st.integers(1, 3))), st.data())
def test_every_kind_of_source_agrees(samples, data):
    channel = data.draw(st.integers(0, samples.shape[1] - 1))
    expected = samples[:, channel] / 32768
    for source in (
        (samples, 8000),
        (samples.T, 8000.0),
        (samples.astype(np.int32) << 16, np.int64(8000)),
        (samples / 32768, 8000),
        Audio(expected.astype(np.float32), 8000),
        file := io.BytesIO(encoded(samples, 8000)),
        file,
        file.getvalue(),
        bytearray(file.getvalue()),
        file.getbuffer(),
    ):
        audio = read_audio(source, channel=channel)
        assert audio.samples.flags.c_contiguous
        np.testing.assert_array_equal(audio.samples, expected)


def test_a_pipe_is_read():
    reader, writer = os.pipe()
    os.write(writer, encoded(np.array([128, -256], np.int16), 8000, subtype="PCM_U8"))
    os.close(writer)
    with os.fdopen(reader, "rb") as file:
        assert read_audio(file).samples.tolist() == [0, -1 / 128]


@pytest.mark.parametrize("subtype", ["PCM_16", "GSM610"])  # GSM cannot seek
def test_time_ranges(tmp_path, subtype):
    path = tmp_path / "a.wav"
    soundfile.write(path, tone(8000, 2), 8000, subtype)
    whole = read_audio(path).samples
    np.testing.assert_array_equal(read_audio(f"{path}@0.5-1").samples, whole[4000:8000])
    np.testing.assert_array_equal(read_audio(f"{path}:A@1.5-99").samples, whole[12000:])
    with pytest.raises(AudioError, match="ends before 3 s"):
        read_audio(f"{path}@3-")


@pytest.mark.parametrize(
    ("seconds", "lengths"), [(0, [0]), (360, [360]), (361, [240, 121]), (1000, [240] * 3 + [280])]
)
def test_pieces_are_consecutive_with_no_short_tail(seconds, lengths):
    samples = np.arange(seconds * 8000, dtype=np.float32)
    pieces = list(read_pieces((samples, 8000)))
    assert [piece.seconds for piece in pieces] == lengths
    assert np.array_equal(np.concatenate([piece.samples for piece in pieces]), samples)


def test_a_long_recording_is_streamed(tmp_path):
    soundfile.write(tmp_path / "long.flac", np.zeros(3600 * 8000, np.int16), 8000)
    tracemalloc.start()
    seconds = sum(piece.seconds for piece in read_pieces(tmp_path / "long.flac"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert seconds == 3600
    assert peak < 70e6  # the samples alone take 115 MB


def test_bad_files_get_one_line_with_their_name(tmp_path, capfd):
    wav = encoded(tone(8000), 8000)
    flac = bytearray(encoded(tone(8000), 8000, "FLAC"))
    flac[21:26] = b"\xff" * 5  # 2³⁶ samples
    shorten = (
        b"NIST_1A\n   1024\nsample_count -i 9000000000000\nsample_rate -i 8000\n"
        b"channel_count -i 1\n"
        b"sample_n_bytes -i 2\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    )
    cases = {
        "empty file": b"",
        "not audio": b"hello " * 100,
        "corrupt": wav[:30],
        "is corrupt: ": encoded(tone(8000, 5), 8000, "FLAC")[:-3000],
        "NaN": encoded(np.array([0, np.nan]), 8000, subtype="FLOAT"),
        "rate of 2000000": wav[:24] + struct.pack("<I", 2_000_000) + wav[28:],
        "100 channels": encoded(np.zeros((4, 100)), 8000),
        "longer than": flac,
        "no shorten stream": shorten.ljust(2000),
    }
    for cause, content in cases.items():
        (tmp_path / "bad.wav").write_bytes(content)
        with pytest.raises(AudioError, match=rf"\A.*bad\.wav: .*{cause}.*\Z"):
            read_audio(tmp_path / "bad.wav")
    for name in "text.mp3", "text.au":  # libsndfile would go by these names
        (tmp_path / name).write_bytes(b"hello " * 1000)
        with pytest.raises(AudioError, match="not audio"):
            read_audio(tmp_path / name)
    assert not capfd.readouterr().err


def test_bad_sources(tmp_path):
    for cause, source in {
        "no such file": tmp_path / "none.wav",
        "is a folder": tmp_path,
        "not a channel": "call.wav:0",
        "64-bit": (np.zeros(9, np.int64), 8000),
        "whole number": (8000, np.zeros(9)),
        "must be a path": np.zeros(9),
    }.items():
        with pytest.raises(AudioError, match=cause):
            read_audio(source)
    with pytest.raises(AudioError, match="no channel 3"):
        read_audio((np.zeros((9, 2)), 8000), channel=2)
    with pytest.raises(AudioError, match="limit of 1 s"):
        list(read_pieces((np.zeros(8001), 8000), max_seconds=1))
    assert describe(Recording("call.sph", 1)) == "call.sph:B"


def test_resampling_keeps_the_pitch():
    audio = Audio(tone(44100), 44100)
    assert audio.at(44100) is audio
    assert (audio.at(8000).seconds, pitch(audio.at(8000))) == (1, 440)
