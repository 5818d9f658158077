"""A recording as the bytes that a store keeps: MessagePack, with half-precision summaries."""

import msgspec
import numpy as np

from voxkin.arrays import Array
from voxkin.errors import StoreError
from voxkin.frontend.inputs import FEATURES, TELEPHONE, WIDEBAND
from voxkin.model.band import BandStatistics
from voxkin.model.voiceprint import Voiceprint
from voxkin.store import fingerprints
from voxkin.store.replays import StoredRecording

_HALF = np.dtype("<f2")
_KINDS = {0: FEATURES, 8000: TELEPHONE, 16000: WIDEBAND}  # as store format 1 numbers them


class _Packed(msgspec.Struct, omit_defaults=True):
    speech: dict[int, float] = msgspec.field(name="heard")
    statistics: dict[int, tuple[float, dict[str, bytes]]] = msgspec.field(name="traces")
    fingerprint: bytes = msgspec.field(name="marks", default=b"")


def pack(voiceprint: Voiceprint, fingerprint: Array = fingerprints.NONE) -> bytes:
    """Equal voiceprints give equal bytes."""
    packed = _Packed({}, {}, fingerprints.thinned(fingerprint).tobytes())
    for number, kind in _KINDS.items():
        if kind in voiceprint.speech:
            packed.speech[number] = voiceprint.speech[kind]
        if found := voiceprint.statistics.get(kind):
            summaries = {key: it.astype(_HALF).tobytes() for key, it in found.summaries.items()}
            packed.statistics[number] = found.seconds, summaries
    return msgspec.msgpack.encode(packed)


def unpack(data: bytes) -> StoredRecording:
    """The inverse of `pack`."""
    try:
        packed, statistics = msgspec.msgpack.decode(data, type=_Packed), {}
        for number, (seconds, summaries) in packed.statistics.items():
            arrays = {key: np.frombuffer(each, _HALF) for key, each in summaries.items()}
            statistics[_KINDS[number]] = BandStatistics(seconds, arrays, {})
        speech = {_KINDS[number]: seconds for number, seconds in packed.speech.items()}
        fingerprint = np.frombuffer(packed.fingerprint, fingerprints.NONE.dtype)
    except (msgspec.DecodeError, ValueError, KeyError) as error:
        raise StoreError(f"a stored voiceprint is damaged ({error})") from error
    return StoredRecording(Voiceprint(speech, statistics), fingerprint)
