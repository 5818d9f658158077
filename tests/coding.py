"""Writing audio as other programs do."""

import io
from fractions import Fraction

import av
import numpy as np
import soundfile


class Pipe(io.BytesIO):
    """A writer cannot come back to fill in a length."""

    def seekable(self):
        return False


def by_sndfile(samples, rate, format="WAV", subtype=None, endian=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, endian, format)
    return file.getvalue()


def by_ffmpeg(samples, rate, container, codec, *, piped=False, bit_rate=None, drift=0, **options):
    """`drift` moves the timestamps by so many samples each second, as a recorder's clock does."""
    file, rows = Pipe() if piped else io.BytesIO(), np.atleast_2d(samples.T).astype(np.float32)
    layout = "mono" if len(rows) == 1 else "stereo"
    with av.open(file, "w", container, container_options=options) as output:
        track = output.add_stream(codec, rate=rate, layout=layout)
        if bit_rate:
            track.codec_context.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(rows), "fltp", layout)
        frame.rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
        for packet in [*track.encode(frame), *track.encode()]:
            if drift:
                packet.pts = packet.dts = packet.pts + max(packet.pts, 0) // rate * drift
            output.mux(packet)
    return file.getvalue()


def unsigned(value, width):
    return "0" * (value >> width) + "1" + f"{value % (1 << width) + (1 << width):b}"[1:]


def signed(value, width):
    return unsigned(2 * value if value >= 0 else -2 * value - 1, width + 1)


def long(value):
    return unsigned(value.bit_length(), 2) + unsigned(value, value.bit_length())


def shorten(commands, *, kind=5, channels=1, block=256, order=0, means=0, version=2):
    """A shorten stream, from its commands as a string of bits."""
    bits = "".join(map(long, [kind, channels, block, order, means, 0])) + commands + unsigned(4, 2)
    bits += "0" * (-len(bits) % 32)
    return b"ajkg" + bytes([version]) + int(bits, 2).to_bytes(len(bits) // 8)


def sphere(stream, frames, channels=1, coding="pcm"):
    header = (
        f"NIST_1A\n   1024\nchannel_count -i {channels}\nsample_count -i {frames}\n"
        f"sample_rate -i 8000\nsample_n_bytes -i {1 + (coding == 'pcm')}\n"
        f"sample_byte_format -s2 01\n"
        f"sample_coding -s{len(coding) + 23} {coding},embedded-shorten-v2.00\nend_head\n"
    )
    return header.encode().ljust(1024) + stream
