"""Bringing the trees of older model files up to the present format.

A step takes the JSON of one format to the next. It spells out every value, so that no later change
to a default moves an old model's scores. What a format lacked altogether, as format 1 did the use
of neighbours, takes today's default. A step never changes once its format has been released.
"""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

from voxkin.arrays import Array

type Json = dict[str, Any]


def migrate(tree: Json, version: int, arrays: Mapping[str, Array]) -> Json:
    """The tree of a model file of format `version`, in the present format."""
    for step in _STEPS[version - 1 :]:
        tree = step(tree, arrays)
    return tree


def _from_1(model: Json, arrays: Mapping[str, Array]) -> Json:
    """Scorers get their front ends, features become a kind of input, and constants come in."""

    def kind(rate: object) -> str:
        return "features" if str(rate) == "0" else str(rate)

    def front_end(old: Json) -> Json:
        if old["given"]:
            return {"type": "standardization", "settings": old["settings"], "moments": old["given"]}
        return {"type": "spectral", "settings": old["settings"], "mapping": old["mapping"]}

    def scorer(old: Json, frontend: Json) -> Json:
        if old["type"] == "normalized":
            return old | {"scorer": scorer(old["scorer"], frontend)}
        if old["type"] == "frames":
            return old | {"frontend": frontend}
        changes: Json = {
            "given": {"type": "precomputed"},
            "onnx": {"min_frames": 100, "max_frames": 2000},
        }
        embedder = old["embedder"] | changes.get(old["embedder"]["type"], {})
        return old | {"embedder": embedder | {"frontend": frontend}}

    def subsystem(old: Json) -> Json:
        frontend = front_end(old["frontend"])
        scorers = {gender: scorer(each, frontend) for gender, each in old["scorers"].items()}
        return {"scorers": scorers, "direction": old["direction"]}

    def band(old: Json) -> Json:
        subsystems = {name: subsystem(each) for name, each in old["members"].items()}
        new = {"kind": kind(old["rate"]), "subsystems": subsystems}
        if genders := old["genders"]:
            new["genders"] = genders | {"frontend": front_end(genders["frontend"])}
        if listener := old["listener"]:
            axes = {key: listener["context"][key] for key in ("center", "channel", "words")}
            frontend = {"frontend": front_end(listener["frontend"])}
            new["condition"] = frontend | listener["context"]["description"] | axes
        return new

    discount = {"by_chance": [0.08, 0.05], "by_voice": [0.037, 0.03], "slopes": [14, 15]}
    discount_shape = {"knee": 0.45, "steady_seconds": 30, "kept_llr": 1.5}
    digest = hashlib.sha256()
    for leaf in _leaves(model["bands"], arrays):
        digest.update(leaf)
    return {
        **{key: model[key] for key in ("system", "settings", "false_accept_rate", "credit")},
        "identity": digest.hexdigest()[:32],
        "bands": list(map(band, model["bands"])),
        "calibrations": {
            "/".join(map(kind, pair.split("/"))): each
            | {"type": "regression", "discount": discount | discount_shape}
            for pair, each in model["calibrations"].items()
        },
        "mean_conditions": {
            pair: model["familiar"][band]
            for pair in model["calibrations"]
            if (band := min(pair.split("/"), key=int)) in model["familiar"]
        },
        "rules": {
            "min_speech_seconds": 1.25,
            "reject_below": 0,
            "impostor_tail": 0.64,
            "stream_checkpoints": [3, 6, 12, 24],
            "changed_below": -3,
        },
    }


def _leaves(node: Any, arrays: Mapping[str, Array]) -> Iterator[bytes | memoryview]:
    """All that shapes a voiceprint in format 1, which wrote 20 Hz as 20 or as 20.0."""
    if isinstance(node, dict):
        node = [each for item in node.items() if item[0] != "direction" for each in item]
    if isinstance(node, list):
        for each in node:
            yield from _leaves(each, arrays)
    elif isinstance(node, str) and node in arrays:
        yield arrays[node].data
    else:
        yield f"{float(node) if isinstance(node, int) else node},".encode()


_STEPS = [_from_1]
