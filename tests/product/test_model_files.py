"""What a model's file holds, and how older formats come forward."""

import json
from pathlib import Path

import msgspec
import numpy as np
import pytest
import safetensors.numpy
from msgspec.structs import replace

import voxkin
from voxkin import artifact
from voxkin.frontend.inputs import Features
from voxkin.model.migrations import migrate
from voxkin.model.voiceprint import reduce_piece

FIXTURES = Path(__file__).with_name("formats")


@pytest.mark.parametrize("name", ["model-1.voxkin", "parts-1.voxkin"])
def test_a_migrated_model_is_saved_whole(name, clips, tmp_path):
    old = voxkin.Model.load(FIXTURES / name)
    old.save(tmp_path / "new")
    new = voxkin.Model.load(tmp_path / "new")
    assert artifact.fingerprint(new) == artifact.fingerprint(old)
    voiceprint = old.voiceprint(clips["john-1"])
    assert new.compare(voiceprint, clips["john-2"]) == old.compare(clips["john-1"], clips["john-2"])


def test_an_old_models_identity_follows_its_bands_alone():
    def identity(change):
        with safetensors.safe_open(FIXTURES / "model-1.voxkin", "np") as file:
            tree = json.loads(file.metadata()["voxkin"])["tree"]
        arrays = safetensors.numpy.load_file(FIXTURES / "model-1.voxkin")
        change(tree, next(iter(tree["bands"][0]["members"].values())), arrays)
        return migrate(tree, 1, arrays)["identity"]

    same = voxkin.Model.load(FIXTURES / "model-1.voxkin").identity
    assert identity(lambda tree, *_: tree.update(calibrations={}, false_accept_rate=0.1)) == same
    assert identity(lambda _, member, __: member.update(direction="both")) == same
    assert identity(lambda _, member, __: member["frontend"]["settings"].update(deltas=0)) != same
    assert identity(lambda *given: given[2].update({"0": given[2]["0"] + 1})) != same


def test_an_old_model_of_features_comes_forward():
    """No fixture holds one, so this is the tree that format 1 gave a bare cosine of vectors."""
    scorer = {"type": "vectors", "embedder": {"type": "given"}, "projections": []}
    scorer["comparer"] = {"type": "cosine"}
    frontend = {"settings": {}, "mapping": None, "given": "0"}
    member = {"frontend": frontend, "scorers": {"pooled": scorer}, "direction": "forward"}
    band = {"rate": 0, "members": {"embeddings": member}, "genders": None, "listener": None}
    tree = {"system": "embeddings", "bands": [band], "settings": {}, "calibrations": {}}
    tree |= {"familiar": {}, "false_accept_rate": 0.01, "credit": ""}
    arrays = {"0": np.array([[1.0, 1.0], [1.0, 2.0]])}
    model = msgspec.convert(
        migrate(tree, 1, arrays), voxkin.Model, dec_hook=lambda _, key: arrays[key]
    )
    rows = (Features(np.array([row], np.float32)) for row in ([2, 1], [4, 9]))
    sides = (reduce_piece(each, model.bands, "either") for each in rows)
    assert model.compare(*sides).score == pytest.approx(0.6)  # (1, 0) against (3, 4)


@pytest.mark.parametrize(
    ("rules", "other", "reason"),
    [({"min_speech_seconds": 30}, "john-2", "30.0 s"), ({"reject_below": -99}, "cori-2", "alike")],
)
def test_the_file_governs_the_decisions(rules, other, reason, clips, tmp_path):
    model = voxkin.Model.load()
    replace(model, rules=replace(model.rules, **rules)).save(tmp_path / "model")
    assert model.compare(clips["john-1"], clips[other]).reason is None
    assert reason in voxkin.compare(clips["john-1"], clips[other], model=tmp_path / "model").reason
