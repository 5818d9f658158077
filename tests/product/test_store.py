import json
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import soundfile
from msgspec.structs import replace

import voxkin
from voxkin.errors import EnrollmentError, StoreError
from voxkin.store import rows
from voxkin.store.packing import pack
from voxkin.store.sketches import sketches

FIXTURES = Path(__file__).with_name("formats")


@pytest.fixture
def store(tmp_path):
    return voxkin.Store(tmp_path / "private" / "speakers.db")


def test_the_commands(cli, clips, tmp_path, monkeypatch):
    monkeypatch.setenv("VOXKIN_STORE", str(tmp_path / "speakers.db"))
    monkeypatch.setenv("VOXKIN_CACHE", str(tmp_path / "cache"))
    assert cli("verify", "john", clips["john-2"])[0] == 2
    name = "Zoë'); DROP TABLE recordings; --"
    assert "s more" in cli("enroll", "john", clips["john-1"])[1]
    assert cli("enroll", name, clips["cori-1"])[0] == 0
    assert [cli("verify", who, clips["john-2"])[0] for who in ("john", name, "nobody")] == [0, 1, 2]
    found = json.loads(cli("identify", clips["cori-2"], "--json")[1])
    assert (found["speaker"], [each["name"] for each in found["ranking"]]) == (name, [name, "john"])
    assert cli("identify", clips["ljspeech-1"])[1].startswith("unknown")
    assert cli("remove", name)[0] == 0
    assert [each["name"] for each in json.loads(cli("speakers", "--json")[1])] == ["john"]
    assert [path.name for path in tmp_path.iterdir()] == ["speakers.db"]  # no cache, no journal
    assert (tmp_path / "speakers.db").stat().st_mode & 0o077 == 0


def test_order_and_repeats_do_not_matter(store, clips):
    parts = [f"{clips['john-1']}@0-4", f"{clips['john-1']}@4-", f"{clips['john-2']}@0-4"]
    store.enroll("at once", *parts)
    for part in parts[::-1] + parts:
        store.enroll("one by one", part)
    assert pack(store.voiceprint("at once")) == pack(store.voiceprint("one by one"))
    assert [speaker.recordings for speaker in store.speakers()] == [3, 3]


def test_what_is_refused_leaves_nothing(store, clips):
    john, cori = (soundfile.read(clips[name])[0] for name in ("john-1", "cori-1"))
    for sources, cause in [
        ([clips["john-1"], (np.zeros(50_000), 16000)], "no speech"),
        ([clips["john-1"], clips["cori-1"]], "someone else"),
        ([(np.concatenate([john, cori]), 16000)], "2 people"),
    ]:
        with pytest.raises(EnrollmentError, match=cause):
            store.enroll("john", *sources)
    with pytest.raises(EnrollmentError, match="one line"):
        store.enroll("john\n\x1b[2Jx", clips["john-1"])
    assert store.speakers() == []
    store.enroll("john", clips["john-1"])
    with pytest.raises(EnrollmentError, match="someone else"):
        store.enroll("john", clips["cori-1"])
    assert store.enroll("john", clips["cori-1"], force=True).recordings == 2


def test_no_byte_of_a_removed_speaker_stays(store, clips):
    for n, clip in enumerate(sorted(clips.values())):
        store.enroll(f"speaker number {n}", clip)
    store.enroll("speaker number 2", f"{clips['john-1']}@0-5")  # which moves the rest of them
    voiceprint = store.model.voiceprint(sorted(clips.values())[2])
    kept = (
        pack(voiceprint, coarse=True),
        *sketches(store.model, [store.voiceprint("speaker number 2")])[0].values(),
    )
    marks = [data[at : at + 24] for data in kept for at in range(200, len(data) - 24, 150)]
    marks.append(b"speaker number 2")
    assert sum(mark in store.path.read_bytes() for mark in marks) > len(marks) * 0.9
    store.remove("speaker number 2")
    left = b"".join(path.read_bytes() for path in store.path.parent.iterdir())
    assert not any(mark in left for mark in marks)


def test_the_threshold_allows_for_the_number_enrolled(store, clips):
    store.enroll("john", clips["john-1"])
    alone = store.identify(clips["john-2"])
    store.enroll("cori", clips["cori-1"])
    assert alone.speaker == "john"
    assert store.identify(clips["john-2"]).threshold > alone.threshold
    strict = store.identify(clips["john-2"], false_accept_rate=1e-5)
    assert (strict.decision, strict.speaker, strict.ranking[0].name) == (
        "inconclusive",
        None,
        "john",
    )
    assert "raise the rate" in strict.reason


def test_a_store_keeps_its_model_and_takes_only_its_calibrations(store, clips):
    other = FIXTURES / "model-1.voxkin"
    with pytest.raises(StoreError, match="another model"):
        voxkin.Store(store.path, model=other)
    with pytest.raises(StoreError, match="its own model"):
        store.recalibrate(voxkin.Model.load(other))
    store.enroll("john", clips["john-1"])
    before = store.verify("john", clips["john-2"])
    voxkin.Store(store.path).recalibrate(replace(store.model, false_accept_rate=0.002))
    assert store.verify("john", clips["john-2"]).threshold > before.threshold
    store.recalibrate(store.model)  # no change, so it does not use up the undo
    store.undo_calibration()
    assert store.verify("john", clips["john-2"]) == before
    with pytest.raises(StoreError, match="no calibration to undo"):
        store.undo_calibration()


def test_foreign_and_newer_files_are_left_alone(store, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database. " * 100)
    for path, statement, cause in [
        (tmp_path / "other.db", "CREATE TABLE mine (x)", "not a Voxkin store"),
        (store.path, "PRAGMA user_version = 3", "newer"),
        (tmp_path / "notes.txt", None, "not a database"),
    ]:
        if statement:
            with closing(sqlite3.connect(path)) as database:
                database.execute(statement)
        before = path.read_bytes()
        with pytest.raises(StoreError, match=cause):
            voxkin.Store(path)
        assert path.read_bytes() == before


def test_writers_may_race_from_the_first_moment(tmp_path, clips):
    def enroll(n):
        voxkin.Store(tmp_path / "speakers.db").enroll(
            f"speaker {n % 4}", f"{clips['john-1']}@0-{4 + n / 2}"
        )

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(enroll, range(8)))
    assert [each.recordings for each in voxkin.Store(tmp_path / "speakers.db").speakers()] == [
        2
    ] * 4


WRITER = """
import itertools, sys, voxkin
store = voxkin.Store(sys.argv[1])
for n in itertools.count():
    store.enroll(f"{sys.argv[2]} {n}", *sys.argv[3:], force=True)
    print(f"{sys.argv[2]} {n}", flush=True)
    store.enroll(f"passing {sys.argv[2]}", *sys.argv[3:], force=True)
    store.remove(f"passing {sys.argv[2]}")
"""


def test_it_is_whole_after_kill_9(tmp_path, clips):
    path, acknowledged = shutil.copy(FIXTURES / "store-1.db", tmp_path), set()
    for turn in range(3):
        command = [sys.executable, "-c", WRITER, path]
        writers = [
            subprocess.Popen(
                [*command, f"{turn}{side}", clips["john-1"], clips["john-2"]],
                stdout=subprocess.PIPE,
                text=True,
            )
            for side in "ab"
        ]
        acknowledged |= {writer.stdout.readline().strip() for writer in writers}
        time.sleep(0.07 * turn)
        for writer in writers:
            writer.kill()
            acknowledged |= set(writer.communicate()[0].splitlines())
        speakers = {each.name: each.recordings for each in voxkin.Store(path).speakers()}
        assert acknowledged <= speakers.keys()
        assert {speakers[name] for name in speakers.keys() - {"john", "cori"}} == {2}
        with closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_model_straight_from_training_makes_a_store(corpus, clips, tmp_path):
    model = voxkin.train(corpus, "vq-map", settings={"components": 4})
    voxkin.Store(tmp_path / "speakers.db", model=model).enroll("john", clips["john-1"])
    assert len(voxkin.Store(tmp_path / "speakers.db", model=model).speakers()) == 1


def test_the_first_formats_still_open_and_score_the_same(tmp_path, clips):
    expected = json.loads((FIXTURES / "expected.json").read_text())
    store = voxkin.Store(shutil.copy(FIXTURES / "store-1.db", tmp_path))
    for name in "john", "cori":
        assert store.verify(name, clips["john-2"]).llr == pytest.approx(expected[name], abs=0.02)
    for name in "model-1.voxkin", "parts-1.voxkin":
        result = voxkin.compare(clips["john-1"], clips["john-2"], model=FIXTURES / name)
        assert result.score == pytest.approx(expected[name], rel=0.01)


def test_a_voiceprint_is_small_and_decides_as_the_exact_one(tmp_path, clips):
    store = voxkin.Store(tmp_path / "speakers.db")
    exact = store.model.voiceprint(clips["john-1"])
    assert len(pack(exact, coarse=store.model.coarse_voiceprints)) < 8000
    store.enroll("john", clips["john-1"])
    assert len(pack(store.voiceprint("john"))) == len(pack(exact))
    for test in clips["john-2"], clips["cori-2"]:
        expected = store.model.compare(exact, test).llr
        assert store.verify("john", test).llr == pytest.approx(expected, abs=0.3)


def test_one_recording_can_be_removed_again(cli, clips, tmp_path):
    store = voxkin.Store(tmp_path / "people.db")
    store.enroll("John", clips["john-1"])
    before = store.verify("John", clips["john-2"])
    store.enroll("John", clips["cori-1"], force=True)
    with store._contents.reading() as (database, _, index):
        *_, wrong = rows.packed(database, index.enrolled(database, "John")).values()
    first, second = (each.id for each in store.recordings("John"))
    assert second in cli("speakers", "John", "--store", store.path)[1]
    for unknown in "", second[:4]:
        with pytest.raises(voxkin.VoxkinError, match="has no recording"):
            store.remove("John", recording=unknown)
    assert wrong[500:540] in store.path.read_bytes()
    assert cli("remove", "John", "--recording", second, "--store", store.path)[0] == 0
    assert wrong[500:540] not in store.path.read_bytes()
    assert store.verify("John", clips["john-2"]) == before
    store.remove("John", recording=first)
    assert not store.speakers()
