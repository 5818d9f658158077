"""The store accepts nobody on a mixed enrolment, a replay or stale data, and forgets for good."""

import io
import itertools
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from msgspec.structs import replace

import voxkin
from voxkin.errors import EnrollmentError, ModelError, StoreError
from voxkin.frontend.inputs import WIDEBAND
from voxkin.model.model import new_model

FIXTURES = Path(__file__).with_name("formats")


@pytest.fixture
def store(tmp_path, clips):
    store = voxkin.Store(tmp_path / "speakers.db")
    store.enroll("john", clips["john-1"])
    return store


def execute(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchall()


def encoded(path, rate, start=0, **form):
    samples, own = soundfile.read(path, start=start)
    soundfile.write(file := io.BytesIO(), soxr.resample(samples / 2, own, rate), rate, **form)
    return file


def test_two_people_are_not_enrolled_as_one(store, corpus):
    men = [each for each in voxkin.read_corpus(corpus) if each.gender == "m"]
    paths = list({each.speaker: each.recording for each in men}.values())[:5]
    halves = [[f"{path}@0-7", f"{path}@8-15"] for path in paths]
    for one, other in itertools.pairwise(halves):
        with pytest.raises(EnrollmentError, match="someone else") as refusal:
            store.enroll("both", *one, *other)
        assert refusal.value.code == "other_voice"
    assert [store.enroll(str(n), *each).recordings for n, each in enumerate(halves)] == [2] * 5
    assert store.enroll("both", *halves[0], *halves[1], force=True).recordings == 4


def test_nothing_that_verify_rejects_is_added(store, corpus):
    first, *others = (each.recording for each in voxkin.read_corpus(corpus)[:14])
    store.enroll("ann", f"{first}@0-4")
    rejected = [
        clip
        for clip in (f"{other}@0-4" for other in others)
        if store.verify("ann", clip).decision == "reject"
    ]
    assert rejected
    for clip in rejected:
        with pytest.raises(EnrollmentError, match="someone else"):
            store.enroll("ann", clip)


@pytest.mark.parametrize(
    ("rate", "start", "form"),
    [
        (16000, 0, {"format": "WAV"}),
        (44100, 0, {"format": "MP3"}),
        (16000, 12345, {"format": "OGG", "subtype": "OPUS"}),
        (8000, 0, {"format": "WAV", "subtype": "GSM610"}),
    ],
)
def test_a_recording_that_is_held_proves_nothing(store, clips, rate, start, form):
    replay = encoded(clips["john-1"], rate, start, **form)
    for result in store.verify("john", replay), store.identify(replay):
        assert result.decision == "inconclusive"
        assert "already holds" in result.reason
    assert store.verify("john", encoded(clips["john-2"], rate, start, **form)).llr > 0


def test_nor_does_it_on_a_stream_or_under_another_name(store, clips):
    stream = store.stream("john", 16000)
    assert not any(stream.feed(chunk) for chunk in soundfile.blocks(clips["john-1"], 8000))
    assert "already holds" in stream.finish().reason
    store.enroll("johnny", clips["john-2"])
    assert "already holds" in store.verify("johnny", clips["john-1"]).reason


def test_recordings_without_marks_are_known_by_their_voiceprints(store, clips, tmp_path):
    store.enroll("john", store.model.voiceprint(clips["john-1"]))  # the same, with no fingerprint
    assert (
        "already holds"
        in store.verify("john", encoded(clips["john-1"], 44100, format="MP3")).reason
    )
    assert store.verify("john", clips["john-2"])
    first = voxkin.Store(shutil.copy(FIXTURES / "store-1.db", tmp_path))
    assert "already holds" in first.verify("john", clips["john-1"]).reason


def test_the_same_words_said_again_are_no_replay(store, shared):
    for folder in sorted((shared / "speech/populations/words").iterdir())[:8]:
        enrolled, test = sorted(folder.iterdir())
        store.enroll(folder.name, enrolled, force=True)
        assert store.verify(folder.name, test).llr is not None


@pytest.mark.parametrize("put", [shutil.copyfile, Path.replace])
@pytest.mark.parametrize("model", [None, FIXTURES / "model-1.voxkin"])
def test_an_open_store_follows_its_file(store, clips, tmp_path, put, model):
    assert store.identify(clips["john-2"]).speaker == "john"
    other = voxkin.Store(tmp_path / "other.db", model=model)
    other.enroll("cori", clips["cori-1"])  # so both are at the same revision
    expected = other.identify(clips["john-2"])
    put(other.path, store.path)
    assert store.identify(clips["john-2"]) == expected


@pytest.mark.parametrize("next_step", ["decision", "feed", "finish"])
def test_removal_ends_an_open_stream(store, clips, next_step):
    stream = store.stream("john", 16000)
    assert stream.feed(soundfile.read(clips["john-2"])[0])
    store.enroll("john", f"{clips['john-1']}@0-5")
    assert stream.decision
    voxkin.Store(store.path).remove("john")
    store.enroll("john", clips["cori-1"])
    steps = {"feed": lambda: stream.feed(np.zeros(160)), "finish": stream.finish}
    decision = steps.get(next_step, lambda: stream.decision)()
    assert (decision.decision, decision.llr, stream.finished) == ("inconclusive", None, True)
    assert "removed" in decision.reason


def test_a_voiceprint_serves_only_what_it_was_made_for(store, clips, small_model):
    builtin, small, clip = voxkin.Model.load(), voxkin.Model.load(small_model), clips["john-1"]
    call = encoded(clip, 8000, format="WAV")
    wide = builtin.voiceprint(clip, against=[WIDEBAND])
    narrow = new_model("narrow", builtin.bands[:1], {})
    for model, enrollment, test, cause in [
        (builtin, small.voiceprint(clip), clip, "another model"),
        (small, clip, builtin.voiceprint(clip), "another model"),
        (narrow, store.voiceprint("john"), clip, "another model"),
        (builtin, call, wide, "without `against`"),
        (builtin, wide, call, "without `against`"),
        (small, small.voiceprint(clip, "test"), clip, "another role"),
        (small, clip, small.voiceprint(clip, "enrollment"), "another role"),
    ]:
        with pytest.raises(ModelError, match=cause):
            model.compare(enrollment, test)
    assert replace(builtin, false_accept_rate=0.02).compare(
        store.voiceprint("john"), clips["john-2"]
    )


def test_a_list_may_mix_the_bands_of_its_tests(clips, tmp_path):
    (call := tmp_path / "call.wav").write_bytes(
        encoded(clips["john-2"], 8000, format="WAV").getvalue()
    )
    tests = clips["john-2"], call
    (tmp_path / "trials").write_text("".join(f"{clips['john-1']}\t{each}\n" for each in tests))
    expected = [voxkin.compare(clips["john-1"], each).llr for each in tests]
    assert voxkin.score(tmp_path / "trials") == pytest.approx(expected, abs=1e-3)


def test_an_uncalibrated_pair_of_bands_is_reported(clips, tmp_path, caplog):
    model = voxkin.Model.load()
    model = replace(model, calibrations={"8000/8000": model.calibrations["8000/8000"]})
    (tmp_path / "trials").write_text(f"{clips['john-1']}\t{clips['john-2']}\n")
    assert voxkin.score(tmp_path / "trials", model).tolist() == [0]
    assert "1 trials score 0, as the model is not calibrated" in caplog.text


def test_removal_leaves_nothing_in_a_log(store, clips):
    with closing(sqlite3.connect(store.path)) as other:
        other.execute("PRAGMA journal_mode = WAL")
        other.execute("SELECT * FROM changes").fetchall()  # while it is open, the log stays
        store.enroll("a rare name", clips["cori-1"])
        store.remove("a rare name")
        assert not any(b"a rare name" in path.read_bytes() for path in store.path.parent.iterdir())
    assert store.verify("john", clips["john-2"])


def test_removal_leaves_nothing_among_many(tmp_path, clips):
    """The names come from a store of format 1, whose tables were left full of stale copies."""
    path = Path(shutil.copy(FIXTURES / "store-1.db", tmp_path))
    names = [f"speaker {n * 7919 % 600:03} of many" for n in range(600)]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA secure_delete = OFF")
        database.executemany("INSERT INTO recordings VALUES (?, x'00', 1, x'00')", zip(names))
    store = voxkin.Store(path)
    voiceprint = store.voiceprint("john")
    for n, name in enumerate(names[::20]):
        store.enroll(f"newcomer {n} " * (1 + n % 7), voiceprint)
        store.remove(name)
        assert name.encode() not in path.read_bytes()
    assert len(store.speakers()) == 602
    with pytest.raises(StoreError, match="damaged"):
        store.verify(names[1], clips["john-2"])


@pytest.mark.parametrize(
    "name", ["jo\u200bhn", "\ufeffjohn\u2060", "jo\u00adh\u200dn", "\u202ejohn", "john\u3164"]
)
def test_names_that_look_the_same_are_one_speaker(store, clips, name):
    assert store.verify(name, clips["john-2"])
    assert store.enroll(name, clips["john-2"]).recordings == 2
    store.remove(name)
    assert store.enroll(name, clips["john-2"]).name == "john"


def test_joiners_that_shape_a_name_are_kept(store, clips):
    name = "\u0639\u0644\u06cc\u200c\u0631\u0636\u0627\u00a0 K"
    assert store.enroll(name, clips["cori-1"]).name == name.replace("\u00a0", "")
    assert store.verify(name.replace("\u200c", ""), clips["cori-2"])
    with pytest.raises(EnrollmentError, match="visible"):
        store.enroll("\u200b", clips["cori-1"])


def test_lookalikes_that_are_already_stored_stay_reachable(tmp_path, clips):
    path = shutil.copy(FIXTURES / "store-1.db", tmp_path)
    execute(path, "UPDATE recordings SET speaker = ? WHERE speaker = 'cori'", "john\u200b")
    store = voxkin.Store(path)
    cori, john = (store.verify(name, clips["john-2"]).llr for name in ("john\u200b", "john"))
    assert cori < john
    store.remove("john")
    assert store.verify("john", clips["john-2"]).llr == pytest.approx(cori)
