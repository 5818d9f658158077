"""A column that could change the result is understood, or refused by name."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import voxkin
from voxkin.audio.reading import read_audio
from voxkin.data.corpus import read_corpus
from voxkin.data.exporting import write_matrices
from voxkin.data.fields import defused, restored
from voxkin.data.matrices import read_matrix
from voxkin.data.recording import Recording
from voxkin.data.score_files import read_scores, scores_for, write_scores
from voxkin.data.trials import Trials, read_trials, write_trials
from voxkin.errors import AudioError, DataError
from voxkin.jobs.locating import read_enrollments


@pytest.fixture
def saved(tmp_path):
    def save(*lines, name="list.csv"):
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / name

    return save


def ranges(path):
    return [(each.speaker, each.recording.start, each.recording.end) for each in read_corpus(path)]


def rows(trials):
    return [(trials.name(n), bool(trials.labels[n])) for n in range(len(trials))]


@pytest.mark.parametrize("name", ["begin-end.csv", "start-duration.csv"])
def test_the_public_manifests(shared, name):
    assert ranges(shared / "formats/awkward" / name) == [("A", 0, 10), ("B", 10, 20)]


@pytest.mark.parametrize(
    ("headings", "first", "second"),
    [
        ("start_sec,end_sec", "0,10", "10,20"),
        ("Begin Time (s),End Time (s)", "0,10", "10,20"),
        ("segStart,segEnd", ",10", "10,20"),
        ("offset,duration", "0,10", "10,10"),
        ("onset,offset", "0,10", "10,20"),
        ("start_ms,dur_ms", "0,10000", "10000,10000"),
        ("start,stop", "0:00,00:00:10", "0:10.0,0:20"),
        ("start,end,duration", "0,10,10", "10,20,10"),
        ("start,end,duration,start_date,caller_from", "0,10,30,2026-01-03,Ann", "10,20,30,,"),
    ],
)
def test_time_ranges_under_their_usual_headings(saved, headings, first, second):
    path = saved(f"path,speaker,{headings}", f"call.wav,A,{first}", f"call.wav,B,{second}")
    assert ranges(path) == [("A", 0, 10), ("B", 10, 20)]


@pytest.mark.parametrize(
    ("headings", "first", "second", "named"),
    [
        ("start_sample,end_sample", "0,8000", "8000,16000", "start_sample"),
        ("from,to", "0,10", "10,20", "from"),
        ("tmin,tmax", "0,10", "10,20", "tmin"),
        ("start,num_frames", "0,10", "10,10", "num_frames"),
        ("time", "0-10", "10-20", "time"),
        ("start,begin", "0,1", "10,11", "begin"),
        ("begin", "soon", "later", "begin"),
        ("duration,start,stop", "30,0,48000", "30,48000,96000", "duration"),  # in samples
        ("id,channel", "u1,A", "u2,B", "channel"),
        ("id,anfang", "u1,0", "u2,10", "anfang"),
    ],
)
def test_doubtful_columns_of_a_manifest_are_refused(saved, headings, first, second, named):
    path = saved(f"path,speaker,{headings}", f"call.wav,A,{first}", f"call.wav,A,{second}")
    with pytest.raises(DataError, match=rf"list\.csv, line \d: .*'{named}'"):
        read_corpus(path)


def test_columns_may_not_contradict_the_name(saved):
    for heading, name, cell in ("side", "a.wav:B", "A"), ("end", "a.wav@5-9", "3"):
        with pytest.raises(DataError, match="contradicts"):
            read_corpus(saved(f"path,speaker,{heading}", f"{name},A,{cell}"))


def test_a_lone_duration_must_be_the_whole_file(saved, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(5 * 8000), 8000)
    (whole,), (part,) = (
        read_corpus(saved("path,speaker,duration", f"a.wav,A,{n}")) for n in (5, 2)
    )
    assert read_audio(whole.recording).seconds == 5
    with pytest.raises(AudioError, match="column of durations"):
        read_audio(part.recording)


def test_enrolment_tables_take_sides_and_times(saved):
    path = saved("model,path,channel,begin,duration", "m,a.wav,B,10,5")
    assert read_enrollments(path) == {"m": ["a.wav:B@10-15"]}


@pytest.mark.parametrize(
    "lines",
    [
        ["model_id,segment_id,channel,trial_type", "m,x,a,target", "m,x,b,nontarget"],
        ["Enrol;Test;Test Channel;Ground truth;Mic", "m;x;1;1;tel", "m;x;2;0;mic"],
        ["m,x,a,target,Y,N,N,eng", "m,x,b,nontarget,N,N,Y,eng"],
        ["m f x A target N Y", "m f x B nontarget Y Y"],
        ["m x:A target N 1", "m x:B nontarget Y 0"],
        ["m x 1 target", "m x 2 nontarget"],
    ],
)
def test_keys_keep_their_sides(saved, lines):
    assert rows(read_trials(saved(*lines))) == [("m x:A", True), ("m x:B", False)]


def test_conditions_are_not_taken_for_sides_or_labels(saved):
    trials = read_trials(saved("enroll,test,channel,trial_type,duration", "m,x,tel,TC,10"))
    assert (trials.name(0), trials.labels) == ("m x", None)


@pytest.mark.parametrize("heading", ["test_start", "offset", "enroll_channel"])
def test_doubtful_columns_of_a_trial_list_are_refused(saved, heading):
    with pytest.raises(DataError, match=f"line 1: the column '{heading}'"):
        read_trials(saved(f"enroll,test,{heading}", "m,x,1", "m,x,2"))


@pytest.mark.parametrize(
    "template",
    [
        "{e} {t} {word}\t{score}",
        "{digit} {e} {t}\t{score}",
        "{e} {t} {word}\t{e} {t} {score}",
        "{digit} {e} {t}\t{e}\t{t}\t{score}",
        "{score} {e} {t}\t{digit} {e} {t}",
        "{e} {t} {score}\t{word}",
    ],
)
def test_a_list_pasted_beside_its_scores(saved, template):
    first = template.format(e="m", t="x", word="target", digit=1, score=1.5)
    second = template.format(e="n", t="y", word="nontarget", digit=0, score=-2.25)
    key = read_trials(path := saved(first, second))
    assert rows(key) == [("m x", True), ("n y", False)]
    assert scores_for(key, path).tolist() == [1.5, -2.25]


def test_pasted_lists_must_be_in_one_order(saved):
    with pytest.raises(DataError, match="line 2: has both 'y' and 'z'"):
        read_scores(saved("m x target\tm x 1.5", "m y nontarget\tm z 2.5"))


def test_spaces_in_names_stay_between_tabs(saved):
    trials = read_trials(saved("ann\tcall 1", "bob\tcall 0"))
    assert (trials.test_names, trials.labels) == (["call 1", "call 0"], None)


def test_doubled_rows_count_once(saved):
    scores = [f"m{n % 5} x{n} {n * 7 % 11 + 0.5}" for n in range(30)]
    key = [f"m{n % 5} x{n} {n % 2}" for n in range(30)]
    once, twice = (
        voxkin.evaluate(saved(*scores, name="scores"), saved(*lines), resamples=0)
        for lines in (key, key + key[:9])
    )
    assert once == twice
    other = saved(*reversed(scores), name="other")
    once, twice = (
        voxkin.fuse([saved(*lines), other])[1] for lines in (scores, scores + scores[:9])
    )
    assert once.tolist() == twice.tolist()


def vectors(path):
    return [read_matrix(each.recording)[0].tolist() for each in read_corpus(path)]


def test_the_public_table_with_thousands(shared):
    assert vectors(shared / "formats/awkward/thousands.csv")[0] == [0.5, -1.25, 1200.5]


@pytest.mark.parametrize("cell", ["1.200,5", "1 200,5", "1'200.5", "1200,5"])
def test_grouped_thousands(saved, cell):
    assert vectors(saved("id;speaker;begin;x0;x1", f"u;a;7;0,5;{cell}")) == [[0.5, 1200.5]]


def test_three_decimal_places_after_a_comma(saved):
    assert vectors(saved("id;speaker;x0;x1", "u;a;1,250;3")) == [[1.25, 3]]


@pytest.mark.parametrize(
    ("heading", "first", "cell"),
    [("x1", "0.5", "1,200"), ("x1", "0,5", "1.200"), ("x1", "1", "high"), ("pitch", "1", "90 Hz")],
)
def test_no_dimension_is_dropped_or_guessed(saved, heading, first, cell):
    with pytest.raises(DataError, match=f"line 2: '{cell}'"):
        vectors(saved(f"id;speaker;x0;{heading}", f"u;a;{first};{cell}"))


@pytest.mark.parametrize(
    ("span", "index"),
    [
        ("[0:4]", np.s_[:5]),
        ("[3:11]", np.s_[3:]),
        ("[2:3,1:2]", np.s_[2:4, 1:3]),
        ("[:,0:1]", np.s_[:, :2]),
    ],
)
def test_kaldi_ranges(saved, tmp_path, span, index):
    matrix = np.arange(40.0).reshape(10, 4)
    write_matrices(tmp_path / "raw.ark", [("u", matrix)])
    saved("u ann", name="utt2spk")
    (utterance,) = read_corpus(saved(f"u raw.ark:2{span}", name="feats.scp"))
    assert np.array_equal(read_matrix(utterance.recording), matrix[index])
    assert Recording.parse(str(utterance.recording)) == utterance.recording
    with pytest.raises(DataError, match="does not fit"):
        read_matrix(Recording.parse(f"{tmp_path}/raw.ark:2[0:13]"))


@given(st.text("a=+-@',;\t"))
def test_defusing_is_undone(name):
    assert restored(defused(name)) == name


@pytest.mark.parametrize("name", ["=1+1", "@x", "-x", "a,=1+1", "'=x"])
def test_names_stay_text_in_a_spreadsheet(tmp_path, name):
    trials = Trials([name], [name], np.zeros(1, int), np.zeros(1, int))
    write_trials(listed := tmp_path / "trials.csv", trials)
    write_scores(scored := tmp_path / "scores.csv", trials, np.ones(1))
    for path in listed, scored:
        cells = path.read_text().replace("\t", ",").replace(" ", ",").replace('"', "").split(",")
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
        assert read_trials(path).name(0) == f"{name} {name}"
