import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxkin.data.corpus import Utterance, read_corpus
from voxkin.data.recording import Recording, missing, parse_channel
from voxkin.data.trials import read_trials
from voxkin.errors import DataError
from voxkin.jobs.locating import locate


@pytest.fixture
def tree(tmp_path):
    def make(*empty, **filled):
        for name, content in (dict.fromkeys(empty, "") | filled).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path

    return make


@given(st.none() | st.integers(0, 31), st.floats(0, 1e5), st.none() | st.floats(1e-3, 1e5))
def test_a_recording_survives_its_name(channel, start, length):
    recording = Recording("my calls/é.sph", channel, start, length and start + length)
    assert Recording.parse(str(recording)) == recording


def test_names(tree):
    root = tree("odd:B", "e\u0301/a.wav")
    assert Recording.parse("odd:B", root) == Recording(f"{root}/odd:B")
    assert Recording.parse("é\\a.wav:2@1.5-20", root) == Recording(
        f"{root}/e\u0301/a.wav", 1, 1.5, 20
    )
    assert Recording.parse("x.ark:12") == Recording("x.ark", offset=12)
    assert [parse_channel(word) for word in ("A", "b", "1", "2", "Left")] == [0, 1, 0, 1, 0]
    assert list(missing([Recording(f"{root}/odd:B"), gone := Recording("x" * 999)])) == [gone]
    with pytest.raises(DataError, match="time range"):
        Recording.parse("a.wav@5-2")


def test_a_folder_per_speaker(tree):
    strays = "top.wav", "ann/._a.wav", "ann/notes.csv", ".git/x.wav", "bob/cached.npy"
    root = tree("bob/s1/deep/b.FLAC", "ann/a.wav", *strays, spk2gender="ann f\n")
    (root / "bob/loop").symlink_to(root)
    assert read_corpus(root) == [
        Utterance(Recording(f"{root}/ann/a.wav"), "ann", "a", "f"),
        Utterance(Recording(f"{root}/bob/s1/deep/b.FLAC"), "bob", "s1"),
    ]


@given(
    st.permutations(range(6)),
    st.sampled_from(",;\t"),
    st.sampled_from([str.upper, str.title]),
    st.sampled_from(["", "\ufeff", "Speakers\n\n", "Recordings, as of today\r\n"]),
)
def test_manifests_as_people_save_them(tmp_path_factory, order, gap, case, top):
    rows = [
        list(map(case, ["path", "speaker_id", "session", "gender", "channel", "start"])),
        ["my dir\\é.wav:B", '"Lee, Ann"', "1", "Female", "cell", "1.5" if gap == "," else "1,5"],
    ]
    path = tmp_path_factory.getbasetemp() / "manifest.csv"
    path.write_bytes((top + "\r\n".join(gap.join(row[i] for i in order) for row in rows)).encode())
    recording = Recording("/r/my dir/é.wav", 1, 1.5)
    assert read_corpus(path, root="/r") == [Utterance(recording, "Lee, Ann", "1", "f", "cell")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a.wav,ann\n", "column named path"),
        ("path\na.wav\n", "column named speaker"),
        ("path,speaker\na.wav,ann\nb.wav,\n", "line 3: the speaker is empty"),
        ("path,speaker\na.wav,ann\na.wav,bob\n", "line 3: 'a.wav' was listed before"),
    ],
)
def test_bad_manifests(tree, content, message):
    with pytest.raises(DataError, match=message):
        read_corpus(tree(manifest=content) / "manifest")


def test_a_kaldi_directory(tree):
    root = tree(
        segments="u1 sw-B 0.98 11.56\nu2 memo 2 -1\n",
        utt2spk="u1 ann\nu2 bob\n",
        spk2gender="ann f\nbob m\n",
        **{"wav.scp": "sw-B /bin/sph2pipe -f wav -p -c 2 '/my calls/x.sph' |\nmemo my memo.wav\n"},
    )
    assert read_corpus(root) == [
        Utterance(Recording("/my calls/x.sph", 1, 0.98, 11.56), "ann", "sw-B", "f"),
        Utterance(Recording(f"{root}/my memo.wav", None, 2), "bob", "memo", "m"),
    ]


@pytest.mark.parametrize("command", ["touch ran |", "sph2pipe x.sph | touch ran |", "'|"])
def test_commands_are_never_run(tree, monkeypatch, command):
    monkeypatch.chdir(root := tree(utt2spk="u ann\n", **{"wav.scp": f"u {command}\n"}))
    with pytest.raises(DataError, match="line 1: commands are never run"):
        read_corpus(root)
    assert not (root / "ran").exists()


@pytest.mark.parametrize(
    "enrollments",
    [
        "T1 kesb.sph:A,abcd.sph:B\n",
        "T1 kesb_A abcd_B\n",
        "T1,kesb:A\nT1,abcd:B\n",
        "modelid\tsegment\tside\nT1\tkesb\ta\nT1\tabcd\tb\n",
    ],
)
def test_nist_ids_are_found_under_the_root(tree, enrollments):
    files = "train/kesb.sph", "abcd.sph", "test/data/ofwv.sph"
    root = tree(*files, ndx="T1 f ofwv B\nT1 f gone A\n", trn=enrollments)
    located = locate(read_trials(root / "ndx"), root=root, enrollments=root / "trn")
    kesb, abcd, ofwv = (str(root / name) for name in files)
    assert located.enrollments == [(Recording(kesb, 0), Recording(abcd, 1))]
    assert located.tests == [Recording(ofwv, 1), Recording(f"{root}/gone", 0)]
    assert located.genders == ["f"]


def test_names_that_cannot_be_settled(tree):
    root = tree("a/x.sph", "b/x.sph", trials="T1 x\n", others="T1 y.wav\n", trn="T2 x\n")
    with pytest.raises(DataError, match="could be"):
        locate(read_trials(root / "trials"), root=root)
    with pytest.raises(DataError, match="lacks 1 models, such as 'T1'"):
        locate(read_trials(root / "others"), root=root, enrollments=root / "trn")


def test_ids_go_through_a_list_of_recordings(tree):
    manifest = "id,path,gender\nu1,a.wav,m\nu2,b.wav:B,f\n"
    root = tree("lists/a.wav", trials="u1 u2 target\n", **{"lists/all.csv": manifest})
    located = locate(read_trials(root / "trials"), root=root, recordings=root / "lists/all.csv")
    assert located.enrollments == [(Recording(f"{root}/lists/a.wav"),)]
    assert (located.tests, located.genders) == ([Recording(f"{root}/lists/b.wav", 1)], ["m"])
