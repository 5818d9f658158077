"""A store, and a calibrated model, judge each trial by other voices from the same place."""

import json
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import voxkin
from voxkin.backend.neighbors import NeighborCalibration
from voxkin.backend.ratios import bounded, unbounded
from voxkin.errors import DataError, StoreError
from voxkin.kernels.bits import hamming_distances
from voxkin.store import index, matching, rows

FIXTURES = Path(__file__).with_name("formats")


@pytest.fixture(scope="module")
def folders(shared):
    """People who all say the same eight words, with an enrolment and a test each."""
    return sorted((shared / "speech/populations/words").iterdir())[:60]


@pytest.fixture(scope="module")
def people(folders):
    model = voxkin.Model.load()
    return {it.name: [model.voiceprint(path) for path in sorted(it.iterdir())] for it in folders}


def filled(path, people, count):
    store = voxkin.Store(path)
    for name, (enrollment, _) in list(people.items())[:count]:
        store.enroll(name, enrollment)
    return store


@pytest.fixture
def store(tmp_path, people):
    return filled(tmp_path / "speakers.db", people, 12)


@given(st.floats(-20, 25))
def test_bounding_a_ratio_can_be_undone(llr):
    bounds = np.array([-4.5, 8.0])
    assert unbounded(bounded(np.array(llr), bounds), bounds) == pytest.approx(llr, abs=1e-4)


@given(st.integers(3, 60), st.integers(0, 99))
def test_neighborhoods_are_those_of_a_plain_sort(count, seed):
    pool = np.random.default_rng(seed).normal(size=(count + 2, 4))
    ranked = np.array(sorted(pool[2:].tolist(), reverse=True))
    pool[:2] = np.nan
    expected = [*ranked[2:5].mean(axis=0), ranked[2:32, 0].mean(), ranked[2:32, 0].std()]
    assert NeighborCalibration().neighborhoods(pool[None])[0] == pytest.approx(expected)


@given(st.integers(1, 90), st.integers(0, 99))
def test_hamming_distances_count_bits(width, seed):
    words = np.random.default_rng(seed).integers(-(2**63), 2**63, (9, width))
    hamming_distances(words, chosen := np.array([7, 0, 3]), words[5], found := np.empty(3, int))
    bits = np.unpackbits(words.view(np.uint8), axis=1)
    assert found.tolist() == (bits[chosen] != bits[5]).sum(axis=1).tolist()


def test_a_store_is_surer_of_customers_and_accepts_hardly_any_strangers(tmp_path, people):
    store, names = filled(tmp_path / "speakers.db", people, 30), list(people)
    results = [store.verify(name, people[name][1]) for name in names[:30]]
    assert {(each.population, each.neighbors) for each in results} == {("the store's speakers", 29)}
    alone = [store.model.compare(*people[name]) for name in names[:30]]
    assert sum(map(bool, results)) >= 27
    margins = [np.mean([it.llr - it.threshold for it in each]) for each in (results, alone)]
    assert margins[0] > margins[1] + 0.5
    strangers = [store.identify(people[name][1], top=30) for name in names[30:]]
    llrs = np.array([each.llr for found in strangers for each in found.ranking])
    assert np.mean(llrs >= results[0].threshold) <= 0.01
    assert not any(strangers)


def test_with_too_few_others_it_answers_as_compare_does(tmp_path, people):
    store, (name, (_, test)) = (
        filled(tmp_path / "speakers.db", people, 3),
        next(iter(people.items())),
    )
    result = store.verify(name, test)
    assert (result.population, result.neighbors) == ("the model's own", 0)
    assert result.llr == pytest.approx(store.model.compare(store.voiceprint(name), test).llr, 1e-4)


def test_a_removed_speaker_leaves_no_influence(store, people):
    name, extra = next(iter(people)), list(people)[12:20]
    before = store.verify(name, people[name][1])
    for other in extra:
        voxkin.Store(store.path).enroll(other, people[other][0])
    assert store.verify(name, people[name][1]).llr != before.llr
    for other in extra:
        voxkin.Store(store.path).remove(other)
    assert store.verify(name, people[name][1]) == before


def test_a_second_name_and_an_enrolled_impostor_change_little(store, people, folders):
    victim, impostor = next(iter(people)), list(people)[40]
    before = [store.verify(victim, people[who][1]).llr for who in (victim, impostor)]
    store.enroll("again", f"{folders[0] / 'enroll.opus'}@0.5-")
    store.enroll(impostor, people[impostor][0])
    after = [store.verify(victim, people[who][1]) for who in (victim, impostor)]
    assert [each.decision for each in after] == ["accept", "reject"]
    assert [each.llr for each in after] == pytest.approx(before, abs=0.7)


def test_neighbors_are_of_the_enrolments_own_band(store, people, folders):
    name = next(iter(people))
    before = store.verify(name, people[name][1])
    for folder in folders[20:25]:
        samples = soundfile.read(folder / "enroll.opus")[0]
        store.enroll(folder.name, (soxr.resample(samples, 16000, 8000), 8000), force=True)
    assert store.verify(name, people[name][1]) == before
    assert store.verify(folders[20].name, people[folders[20].name][1]).neighbors == 4
    found = [store.identify(people[who][1]) for who in (name, folders[20].name)]
    assert [each.ranking[0].name for each in found] == [name, folders[20].name]


def test_the_search_finds_what_an_exact_one_does(tmp_path, people, monkeypatch):
    monkeypatch.setattr(index, "_CARDS_AT_ONCE", 7)
    filled(tmp_path / "speakers.db", people, 60)
    store, names = voxkin.Store(tmp_path / "speakers.db"), list(people)[::4]
    exact = [store.identify(people[name][1], top=60) for name in names]
    assert [len(each.ranking) for each in exact] == [60] * 15
    assert sum(each.speaker == name for each, name in zip(exact, names, strict=True)) >= 11
    for found, name in zip(exact, names, strict=True):
        last = found.ranking[-1]
        assert store.verify(last.name, people[name][1]).llr == pytest.approx(last.llr, abs=1e-4)
    monkeypatch.setattr(matching, "SHORTLIST", 8)
    quick = [store.identify(people[name][1], top=1).ranking[0].name for name in names]
    assert quick == [each.ranking[0].name for each in exact]


def test_the_index_follows_any_history_of_another_writer(tmp_path, people, monkeypatch):
    monkeypatch.setattr(rows, "_CHANGES_KEPT", 4)  # so the reader sometimes falls behind the log
    reader, writer = (voxkin.Store(tmp_path / "speakers.db") for _ in range(2))
    random, names, expected = np.random.default_rng(0), list(people)[:8], {}
    for _ in range(70):
        name, side = names[random.integers(8)], int(random.integers(2))
        if name in expected and random.random() < 0.5:
            writer.remove(name)
            del expected[name]
        else:
            writer.enroll(name, people[name][side], force=True)
            expected.setdefault(name, set()).add(side)
        if random.random() < 0.3:
            listed = {each.name: each.recordings for each in reader.speakers()}
            assert listed == {who: len(sides) for who, sides in expected.items()}
            ranking = reader.identify(people[list(people)[9]][1], top=9).ranking
            assert {each.name for each in ranking} == expected.keys()
    with sqlite3.connect(writer.path) as database:  # erased cells are used again
        assert database.execute("SELECT count(*) FROM voiceprints").fetchone()[0] <= 20


def test_a_stream_adapts_as_verify_does(store, folders):
    samples = soundfile.read(folders[0] / "test0.opus", dtype="float32")[0]
    stream = store.stream(folders[0].name, 16000)
    stream.feed(samples)
    assert stream.finish() == store.verify(folders[0].name, (samples, 16000))
    assert stream.decision.neighbors == 11


def test_a_store_of_format_1_adapts_too(tmp_path, folders):
    store = voxkin.Store(shutil.copy(FIXTURES / "store-1.db", tmp_path))
    store.enroll_all(
        [voxkin.Utterance(voxkin.Recording(str(it / "enroll.opus")), it.name) for it in folders[:5]]
    )
    assert store.verify(folders[0].name, folders[0] / "test0.opus").neighbors == 6


def test_an_old_store_that_cannot_be_written_is_still_read(tmp_path, clips, monkeypatch):
    path, connect = Path(shutil.copy(FIXTURES / "store-1.db", tmp_path)), sqlite3.connect
    monkeypatch.setattr(
        sqlite3,
        "connect",
        lambda at, *args, **more: connect(at.replace("=rw", "=ro"), *args, **more),
    )
    store, expected = voxkin.Store(path), json.loads((FIXTURES / "expected.json").read_text())
    assert store.verify("john", clips["john-2"]).llr == pytest.approx(expected["john"], abs=0.02)
    with pytest.raises(StoreError, match="readonly"):
        store.remove("john")
    assert path.read_bytes() == (FIXTURES / "store-1.db").read_bytes()


@pytest.fixture
def flat(folders, tmp_path):
    (flat := tmp_path / "callers").mkdir()
    for folder in folders[45:]:
        shutil.copyfile(folder / "enroll.opus", flat / f"{folder.name}.opus")
    return flat


def test_a_corpus_is_enrolled_but_for_those_refused(cli, flat, tmp_path):
    (flat / "broken.wav").write_text("no audio")
    code, _, error = cli("enroll", "--corpus", flat, "--store", path := tmp_path / "speakers.db")
    assert code == 2
    assert "15 speakers were enrolled, and 1 were not" in error
    assert "broken.wav" in error
    assert cli("enroll", "--corpus", flat, "--store", path, "--skip-bad")[0] == 0
    expected = [(each.stem, 1) for each in sorted(flat.glob("*.opus"))]
    assert [(each.name, each.recordings) for each in voxkin.Store(path).speakers()] == expected
    (listed := flat / "list.csv").write_text(f"path,customer\n{expected[0][0]}.opus,ann\n")
    assert "column named speaker" in cli("enroll", "--corpus", listed, "--store", path)[2]
    (flat / "more").mkdir()
    (flat / "broken.wav").rename(flat / "more/broken.wav")
    assert (
        "both at its top and in subfolders" in cli("enroll", "--corpus", flat, "--store", path)[2]
    )


def test_unlabelled_recordings_calibrate_a_model(cli, flat, people, folders, tmp_path):
    printed = cli("calibrate", flat, "-o", path := tmp_path / "mine.voxkin")[1]
    assert "unlabelled" in printed
    assert "second session" in printed
    model, builtin, others = (
        voxkin.Model.load(path),
        voxkin.Model.load(),
        list(people.values())[:30],
    )
    results = [model.compare(*each) for each in others]
    assert results[0].population == "callers"
    assert sum(map(bool, results)) > sum(bool(builtin.compare(*each)) for each in others)
    # A trial's score does not depend on the rest of its list.
    lines = [f"{a}/enroll.opus\t{b}/test0.opus\n" for a in folders[:3] for b in folders[:3]]
    (tmp_path / "trials").write_text("".join(lines))
    expected = [model.compare(a[0], b[1]).llr for a in others[:3] for b in others[:3]]
    assert voxkin.score(tmp_path / "trials", model) == pytest.approx(expected, abs=1e-3)


def test_too_few_recordings_say_what_is_needed(flat):
    with pytest.raises(DataError, match=r"10 people.*has 9 people"):
        voxkin.calibrate(
            [voxkin.Utterance(voxkin.Recording(str(it)), "") for it in sorted(flat.iterdir())[:9]]
        )


def test_calibrating_on_eight_speakers_locks_nobody_out(cli, corpus, clips, tmp_path):
    everyone = voxkin.read_corpus(corpus)
    twice = sorted(
        {it.speaker for it in everyone if sum(e.speaker == it.speaker for e in everyone) > 1}
    )
    for who in twice[:8]:
        shutil.copytree(corpus.parent / who, tmp_path / "eight" / who)
    store = voxkin.Store(tmp_path / "speakers.db")
    store.enroll("john", clips["john-1"])
    before = store.verify("john", clips["john-2"])
    (report,) = json.loads(cli("calibrate", tmp_path / "eight", "--store", store.path, "--json")[1])
    assert report["data"] == "sessions"
    assert report["method"] != "refitted"
    assert report["true_accept_rate"] >= report["previous_true_accept_rate"]
    assert store.verify("john", clips["john-2"])
    store.recalibrate(replace(voxkin.Model.load(), false_accept_rate=0.02))
    assert cli("calibrate", "--store", store.path, "--undo")[0] == 0
    assert store.model.false_accept_rate == 0.01
    assert store.verify("john", clips["john-2"]).score == before.score
