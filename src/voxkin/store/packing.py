"""A sample as the bytes that a store keeps: MessagePack, with half-precision summaries."""

import msgspec
import numpy as np

from voxkin.arrays import Array
from voxkin.errors import StoreError
from voxkin.store import fingerprints
from voxkin.store.samples import Sample
from voxkin.systems.member import Trace
from voxkin.verification.voiceprint import Voiceprint

_HALF = np.dtype("<f2")


class _Packed(msgspec.Struct, omit_defaults=True):
    heard: dict[int, float]
    traces: dict[int, tuple[float, dict[str, bytes]]]
    marks: bytes = b""


def pack(voiceprint: Voiceprint, marks: Array = fingerprints.NONE) -> bytes:
    kept = fingerprints.thinned(marks).tobytes()
    traces = {
        rate: (trace.seconds, {k: v.astype(_HALF).tobytes() for k, v in trace.summaries.items()})
        for rate, trace in sorted(voiceprint.traces.items())
    }
    return msgspec.msgpack.encode(_Packed(dict(sorted(voiceprint.heard.items())), traces, kept))


def unpack(data: bytes) -> Sample:
    try:
        packed = msgspec.msgpack.decode(data, type=_Packed)
        traces = {
            rate: Trace(seconds, {k: np.frombuffer(v, _HALF) for k, v in summaries.items()}, {})
            for rate, (seconds, summaries) in packed.traces.items()
        }
        marks = np.frombuffer(packed.marks, fingerprints.NONE.dtype)
    except (msgspec.DecodeError, ValueError) as error:
        raise StoreError(f"a stored voiceprint is damaged ({error})") from error
    return Sample(Voiceprint(packed.heard, traces), marks)
