"""A recording as the bytes that a store keeps: MessagePack, at half precision or less."""

import msgspec
import numpy as np

from voxkin.arrays import Array
from voxkin.errors import StoreError
from voxkin.frontend.inputs import FEATURES, TELEPHONE, WIDEBAND
from voxkin.kernels.bits import look_up_planes
from voxkin.model.band import BandStatistics
from voxkin.model.voiceprint import Voiceprint
from voxkin.store import fingerprints
from voxkin.store.replays import StoredRecording

_HALF = np.dtype("<f2")
_KINDS = {0: FEATURES, 8000: TELEPHONE, 16000: WIDEBAND}  # as store format 1 numbers them
_LONG_VECTOR = 1000
_BITS = 3
# Lloyd and Max's quantiser for a normal distribution, in root mean squares.
_LEVELS = np.array([-2.152, -1.344, -0.756, -0.245, 0.245, 0.756, 1.344, 2.152], np.float32)
_EDGES = (_LEVELS[1:] + _LEVELS[:-1]) / 2


class _Packed(msgspec.Struct, omit_defaults=True):
    speech: dict[int, float] = msgspec.field(name="heard")
    statistics: dict[int, tuple[float, dict[str, bytes]]] = msgspec.field(name="traces")
    fingerprint: bytes = msgspec.field(name="marks", default=b"")
    coarse: dict[int, dict[str, bytes]] = {}  # the summaries that have three bits to a dimension


def pack(
    voiceprint: Voiceprint, fingerprint: Array = fingerprints.NONE, *, coarse: bool = False
) -> bytes:
    """Equal voiceprints give equal bytes. `coarse` is the model's `coarse_voiceprints`."""
    packed = _Packed({}, {}, fingerprints.thinned(fingerprint).tobytes())
    for number, kind in _KINDS.items():
        if kind in voiceprint.speech:
            packed.speech[number] = voiceprint.speech[kind]
        if found := voiceprint.statistics.get(kind):
            summaries = {}
            for key, summary in found.summaries.items():
                if coarse and len(summary) > _LONG_VECTOR and len(summary) % 8 == 1:
                    packed.coarse.setdefault(number, {})[key] = _quantized(summary)
                else:
                    summaries[key] = summary.astype(_HALF).tobytes()
            packed.statistics[number] = found.seconds, summaries
    return msgspec.msgpack.encode(packed)


def unpack(data: bytes) -> StoredRecording:
    """The inverse of `pack`."""
    try:
        packed, statistics = msgspec.msgpack.decode(data, type=_Packed), {}
        for number, (seconds, summaries) in packed.statistics.items():
            arrays = {key: np.frombuffer(each, _HALF) for key, each in summaries.items()}
            arrays |= {key: _restored(it) for key, it in packed.coarse.get(number, {}).items()}
            statistics[_KINDS[number]] = BandStatistics(seconds, arrays, {})
        speech = {_KINDS[number]: seconds for number, seconds in packed.speech.items()}
        fingerprint = np.frombuffer(packed.fingerprint, fingerprints.NONE.dtype)
    except (msgspec.DecodeError, ValueError, KeyError) as error:
        raise StoreError(f"a stored voiceprint is damaged ({error})") from error
    return StoredRecording(Voiceprint(speech, statistics), fingerprint)


def _quantized(summary: Array) -> bytes:
    """The seconds, the scale, and a plane for each bit. It adds 5% of noise, by power."""
    vector = summary[1:].astype(np.float32)
    standard = vector / np.sqrt(vector @ vector / len(vector) + 1e-30)
    codes = (standard > _EDGES[:, None]).sum(axis=0, dtype=np.uint8)
    # At this scale, products with other vectors are right on average.
    scale = vector @ vector / (vector @ _LEVELS[codes] + 1e-30)
    planes = np.packbits(codes >> np.arange(_BITS, dtype=np.uint8)[:, None] & 1)
    return np.array([summary[0], scale], _HALF).tobytes() + planes.tobytes()


def _restored(data: bytes) -> Array:
    seconds, scale = np.frombuffer(data, _HALF, 2)
    planes = np.frombuffer(data, np.uint8, offset=4).reshape(_BITS, -1)
    summary = np.empty(1 + 8 * planes.shape[1], np.float32)
    summary[0] = seconds
    look_up_planes(planes, _LEVELS * scale, summary[1:])
    return summary
