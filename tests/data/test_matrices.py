import io
import struct
import sys

import kaldi_native_io as kaldi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from voxkin.data.corpus import read_corpus
from voxkin.data.exporting import write_matrices
from voxkin.data.matrices import read_matrix
from voxkin.data.recording import Recording
from voxkin.data.trials import read_trials
from voxkin.errors import DataError
from voxkin.jobs.locating import locate

MATRICES = arrays(
    np.float32,
    array_shapes(min_dims=2, max_dims=2, max_side=12),
    elements=st.floats(-9, 9, width=32),
)
FRAMES = np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32)


def read(path):
    return read_matrix(Recording.parse(path))


def test_public_htk_files(shared):
    paths = sorted((shared / "formats/htk").glob("*_htk.*"))
    assert len(paths) == 11
    for path in paths:
        expected = np.fromfile(path, ">f4", offset=12).reshape(
            142, 23 if "fbank" in path.name else 39
        )
        np.testing.assert_array_equal(read(path), expected)


def test_compressed_htk(tmp_path):
    scale, bias = np.array([[1000, 2000, 3000], [5, -5, 0]], ">f4")
    values = np.round(FRAMES * scale - bias).astype(">i2")
    header = struct.pack(">iihh", 24, 100_000, 6, 0o12006)
    content = header + scale.tobytes() + bias.tobytes() + values.tobytes() + b"ck"
    (tmp_path / "a.mfc").write_bytes(content)
    np.testing.assert_allclose(read(tmp_path / "a.mfc"), FRAMES, atol=1e-3)


@given(MATRICES)
def test_what_is_written_is_read(tmp_path_factory, matrix):
    folder = tmp_path_factory.getbasetemp()
    for target, entry in [("out", "out/u.npy"), ("out.htk", "out.htk/u.htk"), ("o.ark", "o.ark:2")]:
        write_matrices(folder / target, [("u", matrix)])
        assert Recording.parse(folder / entry).holds_features
        np.testing.assert_array_equal(read(folder / entry), matrix)
    with kaldi.SequentialFloatMatrixReader(f"scp:{folder}/o.scp") as reader:
        assert [(name, value.tolist()) for name, value in reader] == [("u", matrix.tolist())]
    write_matrices(folder / "o.csv", [("u", matrix)])
    np.testing.assert_array_equal(read(folder / "o.csv"), matrix)


@pytest.mark.parametrize(
    ("writer", "mode", "value"),
    [
        ("FloatMatrix", "ark", FRAMES),
        ("FloatMatrix", "ark,t", FRAMES),
        ("DoubleMatrix", "ark", FRAMES.astype(float)),
        ("FloatVector", "ark", FRAMES[0]),
        ("FloatVector", "ark,t", FRAMES[0]),
        *(
            ("CompressedMatrix", "ark", method)
            for method in ("SpeechFeature", "TwoByteAuto", "OneByteAuto")
        ),
    ],
)
def test_archives_written_by_kaldi(tmp_path, writer, mode, value):
    given = (
        (FRAMES, getattr(kaldi.CompressionMethod, f"k{value}")) if "Comp" in writer else (value,)
    )
    with getattr(kaldi, f"{writer}Writer")(
        f"{mode},scp:{tmp_path}/a.ark,{tmp_path}/feats.scp"
    ) as ark:
        ark.write("u1", *given)
        ark.write("u2", *given)
    (tmp_path / "utt2spk").write_text("u1 ann\nu2 bob\n")
    corpus = read_corpus(tmp_path)
    assert corpus == read_corpus(tmp_path / "a.ark")
    assert [each.speaker for each in corpus] == ["ann", "bob"]
    np.testing.assert_allclose(read_matrix(corpus[1].recording), np.atleast_2d(given[0]), atol=0.03)


def test_the_kaldi_extra_is_named(tmp_path, monkeypatch):
    (tmp_path / "a.ark").write_bytes(b"u \0BCM3 " + struct.pack("<ffii", 0, 1, 1, 1) + b"x")
    monkeypatch.setitem(sys.modules, "kaldi_native_io", None)
    with pytest.raises(DataError, match=r"voxkin\[kaldi\]"):
        read(tmp_path / "a.ark:2")


@pytest.mark.parametrize(
    "content",
    [
        "1.5,2,3\n4,5,6\n",
        "Time;F1;F2;F10\n0;1,5;2;3\n1;4;5;6",
        "f10 f1 f2\n3 1.5 2\n6 4 5",
        ",0,1,2\n0,1.5,2,3\n1,4,5,6",
    ],
)
def test_tables_of_frames(tmp_path, content):
    (tmp_path / "a.csv").write_text(content)
    assert read(tmp_path / "a.csv").tolist() == [[1.5, 2, 3], [4, 5, 6]]


def test_a_table_of_measurements_is_a_corpus(tmp_path):
    path = tmp_path / "vowels.csv"
    path.write_text(
        "Vowels\n\nID;Speaker;Session;Vowel;F1;F2\nu1;7;1;a;700,5;1200\nu2;8;2;i;300;2300\n"
    )
    corpus = read_corpus(path)
    assert [(each.speaker, each.session) for each in corpus] == [("7", "1"), ("8", "2")]
    assert [read(str(each.recording)).tolist() for each in corpus] == [
        [[700.5, 1200]],
        [[300, 2300]],
    ]


def test_our_embeddings_stay_text_and_come_back(tmp_path):
    write_matrices(path := tmp_path / "e.csv", [("=1+1", FRAMES[0]), ("b,c", FRAMES[1])])
    assert path.read_text().splitlines()[1].startswith('"\'=1+1",')
    (tmp_path / "trials").write_text("=1+1\tb,c\n")
    located = locate(read_trials(tmp_path / "trials"), root=tmp_path, recordings=path)
    found = [read_matrix(each) for each in (*located.enrollments[0], *located.tests)]
    np.testing.assert_array_equal(np.vstack(found), FRAMES[:2])


def test_a_list_of_audio_runs_on_its_exported_features(tmp_path):
    write_matrices(tmp_path / "out", [("s/a.wav", FRAMES), ("b", FRAMES[:2])])
    (tmp_path / "trials").write_text("b s/a.wav\n")
    located = locate(read_trials(tmp_path / "trials"), root=tmp_path / "out")
    assert [len(read_matrix(r)) for r in (*located.enrollments[0], *located.tests)] == [2, 20]


def test_names_stay_inside_the_folder(tmp_path):
    write_matrices(
        tmp_path / "out", [(name, FRAMES) for name in ("../a", f"{tmp_path}/b", "..\\c")]
    )
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    with pytest.raises(DataError, match="would hold both"):
        write_matrices(tmp_path / "out", [("a", FRAMES), ("../a", FRAMES)])


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npy", npy(np.array([{}])), "cannot be read"),
        ("a.npy", npy(np.array([[1], [np.inf]])), "row 2"),
        ("a.npy", npy(np.zeros((1, 1, 1))), "not rows of numbers"),
        (
            "a.npy",
            npy(np.zeros(1)).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }"),
            "cannot be",
        ),
        ("a.htk", struct.pack(">iihh", 2**31 - 1, 1, 400, 9), "does not agree"),
        ("a.ark:2", b"u \0BFM " + struct.pack("<bibi", 4, 2**30, 4, 2**30), "claims more"),
        ("a.csv", b"1,2\n3,x\n", "line 2"),
    ],
    ids=range(7),
)
def test_bad_matrices(tmp_path, name, content, message):
    (tmp_path / name.split(":")[0]).write_bytes(content)
    with pytest.raises(DataError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize("width", [1, 40])
@pytest.mark.parametrize(
    ("path", "features", "is_row"),
    [("a.wav", False, False), ("a.wav", True, True), ("a.npy", True, False)],
)
def test_what_is_wanted_tells_vectors_from_a_manifest(tmp_path, width, path, features, is_row):
    table, headings = tmp_path / "table.csv", "".join(f",x{n}" for n in range(width))
    table.write_text(f"path,speaker{headings}\n{path},ann{',0.5' * width}\n")
    (found,) = read_corpus(table, features=features)
    assert found.recording.path == str(table if is_row else tmp_path / path)
