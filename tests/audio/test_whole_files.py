"""All of a file is read, whatever its header says, or else it is refused."""

import io
import signal
import subprocess
import sys
import traceback
import tracemalloc
import wave

import av
import numpy as np
import pytest
import soundfile
import soxr
from coding import by_ffmpeg, by_sndfile
from numpy.testing import assert_allclose, assert_array_equal

from voxkin.audio import sndfile
from voxkin.audio.reading import read_audio, read_pieces
from voxkin.errors import AudioError

RATE, SECONDS = 16000, 6
TIMES = np.arange(SECONDS * RATE) / RATE
SWEEP = np.round(12000 * np.sin(2 * np.pi * (200 * TIMES + 100 * TIMES**2))) / 32768
WRITERS = {
    "wav": by_sndfile,
    "rifx": lambda *sound: by_sndfile(*sound, endian="BIG"),
    **{name: lambda *sound, name=name: by_sndfile(*sound, name) for name in ("RF64", "AIFF", "AU")},
    **{
        name: lambda *sound, name=name: by_sndfile(*sound, name) for name in ("CAF", "NIST", "FLAC")
    },
    "vorbis": lambda *sound: by_sndfile(*sound, "OGG", "VORBIS"),
    "opus": lambda *sound: by_sndfile(*sound, "OGG", "OPUS"),
    "untagged mp3": lambda *sound: by_sndfile(*sound, "MP3"),
    "mp3": lambda *sound: by_ffmpeg(*sound, "mp3", "libmp3lame"),
    "aac": lambda *sound: by_ffmpeg(*sound, "adts", "aac"),
    "m4a": lambda *sound: by_ffmpeg(*sound, "ipod", "aac"),
    "webm": lambda *sound: by_ffmpeg(*sound, "webm", "libopus"),
}


def assert_whole(source):
    """The sweep's pitch says which moment of it each part of the result is."""
    audio = read_audio(source)
    assert audio.seconds == pytest.approx(SECONDS, abs=0.3)
    for start in 0.5, 2.5, 5.0:
        part = audio.samples[round(start * audio.rate) :][: audio.rate // 5]
        assert 5 * abs(np.fft.rfft(part)).argmax() == pytest.approx(220 + 200 * start, abs=60)
    return audio


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("later", [(RATE, 1), (48000, 2)], ids=["alike", "unlike"])
def test_joined_files(tmp_path, kind, later):
    rest = np.tile(soxr.resample(SWEEP[RATE:], RATE, later[0])[:, None], later[1])
    path = tmp_path / "joined"
    path.write_bytes(WRITERS[kind](SWEEP[:RATE], RATE) + WRITERS[kind](rest, later[0]))
    audio = assert_whole(path)
    assert_array_equal(read_audio(path.read_bytes()).samples, audio.samples)
    part = read_audio(f"{path}@3-4").samples
    assert_allclose(part, audio.samples[3 * audio.rate : 4 * audio.rate], atol=1e-4)


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("mp3", "libmp3lame"),
        ("flac", "flac"),
        ("wav", "pcm_s16le"),
        ("wav", "libmp3lame"),
        ("wav", "g722"),
        ("aiff", "pcm_s16be"),
        ("au", "pcm_s16be"),
        ("caf", "pcm_s16be"),
        ("ogg", "libopus"),
        ("ogg", "flac"),
        ("webm", "libopus"),
    ],
)
def test_files_that_were_written_to_a_pipe(container, codec):
    assert_whole(by_ffmpeg(SWEEP, RATE, container, codec, piped=True))


def test_an_mp3_whose_first_frames_suggest_a_shorter_file():
    sides = (SWEEP[:RATE], 160_000), (SWEEP[RATE:], 16_000)
    bare = {"piped": True, "id3v2_version": "0"}
    assert_whole(
        b"".join(by_ffmpeg(x, RATE, "mp3", "libmp3lame", bit_rate=r, **bare) for x, r in sides)
    )


@pytest.mark.parametrize("format", ["WAV", "RF64", "AIFF", "AU", "CAF", "NIST", "W64"])
def test_a_recorder_that_crashed(tmp_path, format):
    with soundfile.SoundFile(tmp_path / "open", "w", RATE, 1, "PCM_16", format=format) as sound:
        sound.write((SWEEP * 32768).astype(np.int16))
        sound.flush()
        assert_array_equal(read_audio(tmp_path / "open").samples, SWEEP)


@pytest.mark.parametrize("stated", [0, 2, 2 * RATE, 2**31 - 1])
def test_a_wrong_length(stated):
    wav = bytearray(by_sndfile((SWEEP * 32768).astype(np.int16), RATE))
    wav[40:44] = stated.to_bytes(4, "little")
    assert_array_equal(read_audio(wav).samples, SWEEP)
    flac = bytearray(by_sndfile((SWEEP * 32768).astype(np.int16), RATE, "FLAC"))
    flac[22:26] = min(stated, 4 * len(SWEEP)).to_bytes(4)
    assert_array_equal(read_audio(flac).samples, SWEEP)


@pytest.mark.parametrize(
    "tail",
    [b"LIST\xa0\x0f\0\0" + b"x" * 4000, b"TAG" + bytes(125), b"ID3\4\0\0\0\0\x10\0" + bytes(2048)],
    ids=["chunk", "old tag", "tag"],
)
def test_what_follows_the_samples_is_not_sound(tail):
    assert len(read_audio(by_sndfile(SWEEP, RATE) + tail).samples) == len(SWEEP)
    odd = by_sndfile(SWEEP[:999], RATE, subtype="ULAW")
    assert [len(read_audio(each + tail).samples) for each in (odd, odd[:-1])] == [999, 999]


@pytest.mark.parametrize("drift", [-80, 80, 4000])
def test_opus_with_uneven_timestamps(drift):
    even, uneven = (by_ffmpeg(SWEEP, RATE, "ogg", "libopus", drift=each) for each in (0, drift))
    expected = soundfile.read(io.BytesIO(even), dtype="float32")[0]
    assert_array_equal(read_audio(even).samples, expected)
    assert_array_equal(assert_whole(uneven).samples[:-1000][:90_000], expected[:90_000])


def test_a_range_of_an_mp3_is_exact(tmp_path):
    (path := tmp_path / "a.mp3").write_bytes(WRITERS["mp3"](SWEEP, RATE))
    part = read_audio(f"{path}@4.5-5.25").samples
    assert_allclose(part, read_audio(path).samples[72_000:84_000], atol=1e-6)


def test_a_file_that_is_mostly_damage_is_refused():
    data = np.frombuffer(WRITERS["aac"](SWEEP, RATE), np.uint8).copy()
    data[2000::40] ^= 0x5A
    with pytest.raises(AudioError, match="corrupt"):
        read_audio(data.tobytes())


@pytest.mark.parametrize("format", sorted(soundfile.available_formats().keys() - {"RAW", "SD2"}))
def test_every_format_of_libsndfile(format):
    data = by_sndfile(SWEEP[:RATE], RATE, format)
    expected = soundfile.read(io.BytesIO(data), dtype="float32")[0]
    assert_allclose(read_audio(data).samples, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "subtype", "rate"),
    [
        ("a.ul", "ULAW", 8000),
        ("a.ULAW", "ULAW", 8000),
        ("a.al", "ALAW", 8000),
        ("a.sln", "PCM_16", 8000),
        ("a.sln16", "PCM_16", 16000),
        ("a.sln44", "PCM_16", 44100),
        ("a.gsm", "GSM610", 8000),
        ("a.vox", "VOX_ADPCM", 8000),
    ],
)
def test_headerless_files_go_by_their_names(tmp_path, name, subtype, rate):
    samples = soxr.resample(np.r_[np.zeros(160), SWEEP], RATE, rate)  # µ-law silence looks like MP3
    (path := tmp_path / name).write_bytes(by_sndfile(samples, rate, "RAW", subtype))
    assert assert_whole(path).rate == rate
    with path.open("rb") as file:
        assert_whole(file)
    path.write_bytes(by_sndfile(SWEEP, 22050))
    assert read_audio(path).rate == 22050


def test_headerless_g722_and_names_that_say_too_little(tmp_path):
    (tmp_path / "a.g722").write_bytes(by_ffmpeg(SWEEP, RATE, "g722", "g722"))
    assert_whole(tmp_path / "a.g722")
    (tmp_path / "a.raw").write_bytes(by_sndfile(SWEEP, RATE, "RAW", "PCM_16"))
    with pytest.raises(AudioError, match=r"a\.raw: has no header.*\.sln16"):
        read_audio(tmp_path / "a.raw")
    (tmp_path / "a.raw").write_bytes(by_sndfile(SWEEP, RATE))
    assert_whole(tmp_path / "a.raw")


@pytest.mark.parametrize("format", ["WAV", "FLAC", "OGG", "MP3"])
def test_a_buffer_that_was_just_written(format):
    soundfile.write(file := io.BytesIO(), SWEEP, RATE, format=format)
    for position in file.tell(), len(file.getvalue()), 44:
        file.seek(position)
        assert_whole(file)
        assert file.tell() == position


def test_a_buffer_that_is_at_a_later_recording():
    with wave.open(file := io.BytesIO(), "wb") as first:
        first.setparams((1, 2, 8000, 0, "NONE", ""))
        first.writeframes(bytes(80_000))
    position = file.tell()
    file.write(by_sndfile(SWEEP, RATE))
    file.seek(position)
    assert_whole(file)


def test_standard_input(clips):
    command = [sys.executable, "-m", "voxkin", "compare", clips["john-1"], "-"]
    with open(clips["john-2"], "rb") as file:  # noqa: PTH123
        assert subprocess.run(command, input=file.read(), capture_output=True).returncode == 0
    empty = subprocess.run(command, input="", capture_output=True, text=True)
    assert (empty.returncode, "standard input: is an empty file" in empty.stderr) == (2, True)


class Failing(io.BytesIO):
    """Calls `fail` from the read that a decoder makes past the middle."""

    def __init__(self, data, fail):
        super().__init__(data)
        self.fail = fail

    def read(self, size=-1):
        callers = [frame.f_code.co_qualname for frame, _ in traceback.walk_stack(sys._getframe())]
        if "Window.read" in callers and self.tell() + size > len(self.getvalue()) // 2:
            self.fail()
        return super().read(size)


def unplug():
    raise OSError(5, "Input/output error")


@pytest.mark.parametrize("kind", ["wav", "FLAC", "opus", "mp3", "m4a"])
def test_a_failed_read_or_ctrl_c_is_not_the_end_of_the_file(kind):
    data = WRITERS[kind](SWEEP, RATE)
    with pytest.raises(AudioError, match="Input/output error"):
        read_audio(Failing(data, unplug))
    with pytest.raises(KeyboardInterrupt):
        read_audio(Failing(data, lambda: signal.raise_signal(signal.SIGINT)))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_ctrl_c_while_training_audio_is_coded(monkeypatch):
    class Interrupted(io.BytesIO):
        def write(self, data):
            signal.raise_signal(signal.SIGINT)
            return super().write(data)

    monkeypatch.setattr(sndfile.io, "BytesIO", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        sndfile.through_codec(SWEEP, 8000, "GSM610")


def test_ctrl_c_in_a_destructor_is_repeated():
    program = """
import signal, time, voxkin.interrupts
class Slow:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
voxkin.interrupts.repeat_lost()
Slow()
for _ in range(3000):
    time.sleep(0.01)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode != 0


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["shn_understated.sph", "shn_60m.sph", "sil384x8.flac"])
def test_small_files_that_unpack_to_gigabytes(shared, name):
    data = (shared / "formats/awkward" / name).read_bytes()
    modest = data[:21] + bytes([data[21] & 0xF0, 0, 0, 0, 9]) + data[26:]

    def refused():
        for each in [data, modest][: 1 + name.endswith("flac")]:
            with pytest.raises(AudioError, match=r"unpacks to|limits are"):
                read_audio(each)

    assert peak_bytes(refused) < 150e6


def test_pieces_are_no_larger_at_a_high_rate():
    samples = np.broadcast_to(np.int16(0), 100 * 384_000)
    assert [piece.seconds for piece in read_pieces((samples, 384_000))] == [30, 30, 40]


def test_a_video_gives_its_sound(capfd):
    with av.open(file := io.BytesIO(), "w", "mp4") as output:
        picture = output.add_stream("mpeg4", 1, width=64, height=64)
        sound = output.add_stream("aac", RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(SWEEP[None].astype("f4"), "fltp", "mono")
        frame.rate = RATE
        for track, content in (picture, av.VideoFrame(64, 64, "yuv420p")), (sound, frame):
            output.mux([*track.encode(content), *track.encode()])
    assert_whole(file)
    assert not capfd.readouterr().err
