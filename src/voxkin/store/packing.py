"""A voiceprint as the bytes that a store keeps: MessagePack, with half-precision summaries."""

import msgspec
import numpy as np

from voxkin.errors import StoreError
from voxkin.systems.member import Trace
from voxkin.verification.voiceprint import Voiceprint

_HALF = np.dtype("<f2")


class _Packed(msgspec.Struct):
    heard: dict[int, float]
    traces: dict[int, tuple[float, dict[str, bytes]]]


def pack(voiceprint: Voiceprint) -> bytes:
    traces = {
        rate: (trace.seconds, {k: v.astype(_HALF).tobytes() for k, v in trace.summaries.items()})
        for rate, trace in sorted(voiceprint.traces.items())
    }
    return msgspec.msgpack.encode(_Packed(dict(sorted(voiceprint.heard.items())), traces))


def unpack(data: bytes) -> Voiceprint:
    try:
        packed = msgspec.msgpack.decode(data, type=_Packed)
        traces = {
            rate: Trace(seconds, {k: np.frombuffer(v, _HALF) for k, v in summaries.items()}, {})
            for rate, (seconds, summaries) in packed.traces.items()
        }
    except (msgspec.DecodeError, ValueError) as error:
        raise StoreError(f"a stored voiceprint is damaged ({error})") from error
    return Voiceprint(packed.heard, traces)
