import gzip
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxkin.data import numbering, text
from voxkin.data.corpus import Utterance
from voxkin.data.metadata import Facts, read_metadata
from voxkin.data.recording import Recording
from voxkin.data.score_files import read_scores, scores_for, write_scores, write_submission
from voxkin.data.trials import Trials, read_trials, write_trials
from voxkin.errors import DataError
from voxkin.jobs.pairing import cross_session_trials

NAMES = st.text('abé/._ ,;|"#01', min_size=1, max_size=8).map(lambda name: f"x{name}y")
ROWS = st.lists(st.tuples(NAMES, NAMES, st.booleans()), min_size=1, max_size=12)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")

    def save(content, name="list.txt"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    return save


def pairs(trials):
    indices = zip(trials.enroll, trials.test, strict=True)
    return [(trials.enroll_names[i], trials.test_names[j]) for i, j in indices]


def trials_of(rows):
    enroll, test, labels = zip(*rows, strict=True)
    (names, i), (others, j) = (np.unique(each, return_inverse=True) for each in (enroll, test))
    return Trials(names.tolist(), others.tolist(), i, j, np.array(labels))


@pytest.mark.parametrize(
    "content",
    [
        "1 m x\n0 n y\n",
        "m x target\nn y nontarget",
        "m  x\tTGT\n n y imp \n",
        "m\tx\t1\r\nn\ty\t0\r\n",
        "# made today\nm,x,True\n\nn,y,False\n",
        "Trials for the first test\n\n1 m x\n0 n y\n",
        '\ufeffMy trials;;\n;;\nLabel;"Test";Enrol\n1;x;m;\n0; y ;n\n',
        "enroll,test,label\nm,x,1.0\nenroll,test,label\nn,y,0.0\n",
        "modelid\tsegmentid\ttargettype\tgender\nm\tx\ttarget\tmale\nn\ty\tnontarget\n",
        gzip.compress(b"1 m x\n0 n y\n", mtime=0),
    ],
)
def test_keys_as_people_save_them(saved, content):
    trials = read_trials(saved(content))
    assert pairs(trials) == [("m", "x"), ("n", "y")]
    assert trials.labels.tolist() == [True, False]
    assert trials.enroll.dtype == trials.test.dtype == np.int32


@pytest.mark.parametrize(
    "content",
    [
        "m x 1.5\nn y -2\n",
        "1.5 m x\n-2 n y\n",
        "m x 1,5\nn y -2,0\n",
        "m;x;1,5\nn;y;−2\n",
        'm,x,"1,5"\nn,y,-2\n',
        "m x 1.5 target\nn y -2 nontarget\n",
        "LLR\tsegmentid\tmodelid\n1.5\tx\tm\n-2e0\ty\tn\n",
    ],
)
def test_scores_as_toolkits_write_them(saved, content):
    trials, scores = read_scores(saved(content))
    assert (pairs(trials), scores.tolist()) == ([("m", "x"), ("n", "y")], [1.5, -2])


def test_numbers_as_names(saved):
    for content in "1001 7 0.5\n", "0.5 1001 7\n":
        assert pairs(read_scores(saved(content))[0]) == [("1001", "7")]


def test_the_public_score_table(shared):
    path = shared / "formats/scores/ru.2009.table.gz"
    with gzip.open(path, "rt") as file:
        rows = [line.split() for line in file][1:]
    trials, scores = read_scores(path)
    assert scores.tolist() == [float(row[8]) for row in rows]
    assert trials.labels.tolist() == [row[10] == "TRUE" for row in rows]


@pytest.mark.parametrize("test", ["ofwv B", "ofwv.sph:B", "ofwv_B"])
def test_sre_2006_from_index_to_submission(saved, test):
    trials = read_trials(saved(f"T1018 m {test}\nT1019 f {test}\n"))
    assert (trials.labels, trials.genders) == (None, {"T1018": "m", "T1019": "f"})
    write_submission(path := saved("", "submission"), trials, np.array([1.25, -1]), 0)
    assert path.read_text().splitlines() == [
        "1conv4w n 1conv4w m T1018 ofwv b t 1.25",
        "1conv4w n 1conv4w f T1019 ofwv b f -1",
    ]
    assert scores_for(trials, path).tolist() == [1.25, -1]


def test_sre_2016_key_meets_kaldi_scores(saved):
    key = read_trials(
        saved("modelid\tsegmentid\tside\ttargettype\nm\tx\ta\ttarget\nm\tx\tb\timp\n")
    )
    assert scores_for(key, saved("m x-B 2.5\nm x 1.5\n")).tolist() == [1.5, 2.5]


@given(ROWS, st.sampled_from(["trials.txt", "trials.gz"]))
def test_trials_survive_writing(saved, rows, name):
    write_trials(path := saved("", name), trials_of(rows))
    trials = read_trials(path)
    assert [(*p, label) for p, label in zip(pairs(trials), trials.labels, strict=True)] == rows


@given(ROWS, st.data())
def test_scores_are_matched_in_any_order(saved, rows, data):
    rows = list({row[:2]: row for row in rows}.values())
    floats = st.floats(width=32, allow_nan=False)
    scores = np.array([data.draw(floats) for _ in rows], np.float32)
    order = data.draw(st.permutations(range(len(rows))))
    write_scores(path := saved(""), trials_of([rows[i] for i in order]), scores[order])
    assert scores_for(trials_of(rows), path).astype(np.float32).tolist() == scores.tolist()


def test_skipped_trials_are_left_out(saved):
    write_scores(path := saved(""), read_trials(saved("m x\nm y\n")), np.array([np.nan, 0.5]))
    assert path.read_text() == "m\ty\t0.5\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("m x 1.5\nq y 2\n", "2 trials have no score, such as 'm y'"),
        ("m x 1.5\nm y 2\nn y 3\nm y 4\nm y 5\n", "1 trial has conflicting scores, such as 'm y'"),
        ("m x 1.5\nm y nan\nn y NA\n", "2 trials have a score that is not a number"),
        ("m x 1.5\nm y 2\nn y high\n", "line 3: 'high' is not a number"),
        ("1 m x\n0 m y\n0 n y\n", "is it the key"),
    ],
)
def test_scores_that_do_not_fit_the_key(saved, content, message):
    key = read_trials(saved("1 m x\n0 m y\n0 n y\n"))
    with pytest.raises(DataError, match=message):
        scores_for(key, saved(content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("enroll,test\n", "no trials"),
        ("1 m x\n1 m\n0 m y z\n0 m z\n", "line 2: has 2 columns"),
        ("1 m x\n0 m y\n\n2 m z\n", "line 4: '2' is not a label"),
        ("1 my file.wav your file.wav\n", "spaces by tabs"),
        ('enroll,test\nm,"x\ny"\n', "line 2: a quote is left open"),
        ("enroll,test,Test\nm,x,y\n", "two columns are named"),
        ("1 m x\n".encode("utf-16"), "UTF-8"),
        (gzip.compress(b"1 m x\n", mtime=0)[:-9], "cannot be read"),
    ],
)
def test_bad_lists_name_their_cause(saved, content, message):
    with pytest.raises(DataError, match=rf"list\.txt.*{message}"):
        read_trials(saved(content))


def test_line_numbers_hold_across_chunks(saved):
    with pytest.raises(DataError, match="line 100001:"):
        read_trials(saved("1 m x\n" * 100_000 + "? m x\n"))


@pytest.mark.parametrize("filling", [b"\n", b"x", b"1 m.wav x.wav\n", b" \n"])
def test_bombs_are_refused(saved, filling):
    bomb = gzip.compress(filling * (2_000_000 // len(filling))) * 500
    with pytest.raises(DataError, match="unpacks to"):
        read_trials(saved(bomb))


def test_lines_and_lists_are_limited(saved, monkeypatch):
    with pytest.raises(DataError, match=r"line 2: is over .* characters long"):
        read_trials(saved("1 m x\n" + "x" * (text.MAX_LINE + 1)))
    monkeypatch.setattr(text, "MAX_TEXT", 10)
    with pytest.raises(DataError, match="more than 10 characters"):
        read_trials(saved("1 m x\n0 m y\n"))


@given(st.dictionaries(st.text("abé/.", min_size=1), st.floats(0, 1e4), min_size=1))
def test_metadata(saved, seconds):
    rows = [f"Female;{name};{str(value).replace('.', ',')};ann" for name, value in seconds.items()]
    facts = read_metadata(saved("\n".join(["Sex;Path;Duration (s);Speaker", *rows])))
    assert facts == {name: Facts("ann", "f", value) for name, value in seconds.items()}


@given(
    st.lists(st.tuples(st.integers(0, 5), st.sampled_from("abc")), max_size=25), st.integers(2, 400)
)
def test_drawn_trials_against_all_pairs(draws, limit):
    corpus = {
        f"{i}.wav": Utterance(Recording(f"/r/{i}.wav"), str(who), session, ["f", "m", ""][who % 3])
        for i, (who, session) in enumerate([(0, "a"), (0, "b"), *draws])
    }
    allowed = {
        frozenset((x, y)): a.speaker == b.speaker
        for (x, a), (y, b) in itertools.combinations(corpus.items(), 2)
        if {a.gender, b.gender} != {"f", "m"} and (a.speaker, a.session) != (b.speaker, b.session)
    }
    trials = cross_session_trials(list(corpus.values()), "/r", limit)
    drawn = dict(zip(map(frozenset, pairs(trials)), trials.labels, strict=True))
    assert drawn.items() <= allowed.items()
    assert len(trials) == len(drawn) == min(limit, len(allowed))
    assert trials.labels.sum() >= min(sum(allowed.values()), limit // 2)


def test_names_that_share_a_slot_keep_their_own_numbers(monkeypatch):
    monkeypatch.setattr(numbering, "_SLOTS", 4)
    names, number = [str(n * n % 37 or "") for n in range(200)], numbering.Numbering()
    found = np.concatenate([number(names[start : start + 9]) for start in range(0, 200, 9)])
    assert found.tolist() == list(map(list(dict.fromkeys(names)).index, names))
