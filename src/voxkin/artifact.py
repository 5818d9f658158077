"""Trees of settings and arrays as bytes: safetensors, with the tree as JSON under one key."""

import hashlib
import json
import re
import zlib
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from voxkin.arrays import Array
from voxkin.errors import ModelError
from voxkin.filetypes import is_model

FORMAT_VERSION = 2
_KEY = "voxkin"
_MAX_HEADER_BYTES = 16 << 20
_WHOLE_FLOAT = re.compile(rb"(?<=\d)\.0(?=[],}])")
type Migration = Callable[[Any, int, Mapping[str, Array]], Any]  # a tree, its format, arrays


class Component(msgspec.Struct, frozen=True, dict=True, eq=False, forbid_unknown_fields=True):
    """A fitted piece of a model. Its fields are saved; its cached properties are not."""


class _Version(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(ge=1)]


class _Envelope(_Version):
    checksum: int
    tree: msgspec.Raw


def encode(tree: object) -> bytes:
    """The bytes of a file that holds the tree."""
    text, arrays = _split(tree)
    envelope = _Envelope(FORMAT_VERSION, _checksum(text, arrays), msgspec.Raw(text))
    return safetensors.numpy.save(arrays, {_KEY: msgspec.json.encode(envelope).decode()})


def check_start(data: bytes, name: str) -> int:
    """Refuse a foreign file by its first bytes, and return the length of the header."""
    length = int.from_bytes(data[:8], "little")
    if length > _MAX_HEADER_BYTES or not is_model(data):
        raise ModelError(f"{name}: not a Voxkin model")
    return length


def decode[Tree](
    data: bytes, kind: type[Tree], name: str, migrate: Migration | None = None
) -> Tree:
    """Rebuild a tree of the given kind. `name` says where the bytes came from, for errors.

    `migrate` brings the JSON of an older format up to date.
    """
    length = check_start(data, name)
    try:
        arrays = safetensors.numpy.load(data)
        text = json.loads(data[8 : 8 + length])["__metadata__"][_KEY]
        version = msgspec.json.decode(text, type=_Version).format
        if version > FORMAT_VERSION:
            raise ModelError(f"{name}: written by a newer Voxkin (format {version}); upgrade it")
        envelope = msgspec.json.decode(text, type=_Envelope)
        if envelope.checksum != _checksum(bytes(envelope.tree), arrays):
            raise ValueError("the checksum differs")
        tree = msgspec.json.decode(envelope.tree)
        tree = migrate(tree, version, arrays) if migrate else tree
        return msgspec.convert(tree, kind, dec_hook=lambda _, key: arrays[key], str_keys=True)
    except (
        SafetensorError,
        msgspec.DecodeError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        raise ModelError(f"{name}: truncated or damaged ({error})") from error


def fingerprint(tree: object) -> str:
    """A name that changes whenever anything in the tree does. Saving makes 20 Hz 20.0: not that."""
    text, arrays = _split(tree)
    digest = hashlib.sha256(_WHOLE_FLOAT.sub(b"", text))
    for array in arrays.values():
        digest.update(str(array.shape).encode())
        digest.update(array.data)
    return digest.hexdigest()[:32]


def _split(tree: object) -> tuple[bytes, dict[str, Array]]:
    arrays: dict[str, Array] = {}
    keys: dict[int, str] = {}  # an array that several parts share is stored once

    def name(array: Any) -> str:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"a {type(array).__name__} cannot be stored")
        key = keys.setdefault(id(array), str(len(keys)))
        arrays[key] = np.ascontiguousarray(array)  # safetensors would scramble any other layout
        return key

    return msgspec.json.encode(tree, enc_hook=name), arrays


def _checksum(text: bytes, arrays: dict[str, Array]) -> int:
    checksum = zlib.crc32(text)
    for key in sorted(arrays):
        checksum = zlib.crc32(arrays[key].data, checksum)
    return checksum
