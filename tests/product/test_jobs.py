"""Training, scoring, calibrating and exporting, as the command line does them."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose

import voxkin
from voxkin import artifact
from voxkin.training import scan

QUICK = ["--set", "components=16", "--set", "nap_rank=10", "--set", "copies=1"]


@pytest.fixture(scope="module")
def files(corpus):
    return [str(each.recording) for each in voxkin.read_corpus(corpus)]


def write(path, *lines):
    path.write_text("\n".join(lines))
    return path


def test_the_main_job(cli, corpus, small_model, tmp_path):
    key, scores = tmp_path / "key.txt", tmp_path / "scores.txt"
    assert cli("trials", corpus.parent, "-o", key, "--limit", 600)[0] == 0
    assert cli("score", key, "--model", small_model, "-o", scores)[0] == 0
    assert [line.split("\t")[:2] for line in scores.read_text().splitlines()] == [
        line.split()[1:] for line in key.read_text().splitlines()
    ]
    assert 0 < json.loads(cli("eval", scores, "--key", key, "--json")[1])["eer"] < 0.25
    assert "Pmiss + 9.9 Pfa" in cli("eval", scores, "--key", key, "--det", tmp_path / "det.png")[1]
    assert (tmp_path / "det.png").read_bytes().startswith(b"\x89PNG")
    back = tmp_path / "back.txt"
    cli("score", key, "--model", small_model, "-o", back, "--direction", "backward")
    assert cli("fuse", scores, back, "-o", tmp_path / "fused.txt")[0] == 0
    assert voxkin.evaluate(tmp_path / "fused.txt", key, resamples=0).eer < 0.25
    assert cli("score", key, "-o", key)[0] == 2


def test_backward_scoring_swaps_the_columns(small_model, files, tmp_path):
    forward = voxkin.score(write(tmp_path / "a.txt", f"{files[0]} {files[5]}"), small_model)
    swapped = write(tmp_path / "b.txt", f"{files[5]} {files[0]}")
    assert_allclose(voxkin.score(swapped, small_model, direction="backward"), forward)
    assert voxkin.score(swapped, small_model) != forward


def test_bad_files_are_reported_together_and_never_scored(cli, small_model, files, tmp_path):
    for name in "a.wav", "b.wav":
        (tmp_path / name).write_bytes(b"RIFF but not a wave")
    soundfile.write(tmp_path / "silent.wav", np.zeros(40_000), 16000)
    good, scores = files[0], tmp_path / "scores.txt"
    rows = [f"{good} {files[1]}", f"a.wav {good}", f"{good} b.wav", f"{good} silent.wav"]
    trials = write(tmp_path / "trials.txt", *rows, f"{good} gone.wav", f"lost.wav {good}")
    command = "score", trials, "--model", small_model, "-o", scores
    code, _, error = cli(*command)
    assert (code, "gone.wav" in error, "lost.wav" in error, "a.wav" in error) == (
        2,
        True,
        True,
        False,
    )
    write(trials, *rows)
    code, _, error = cli(*command)
    assert (code, "a.wav" in error, "b.wav" in error, scores.exists()) == (2, True, True, False)
    code, _, error = cli(*command, "--skip-bad")
    assert (code, "1 recordings could not be used, and score 0" in error) == (0, True)
    first, second = (line.split("\t") for line in scores.read_text().splitlines())
    assert (first[1], second[1:]) == (files[1], ["silent.wav", "0"])


def test_training_lists_every_bad_file(cli, files, tmp_path):
    rows = [f"{path},{n}" for n, path in enumerate([*files[:9], "gone.wav", "lost.wav"])]
    command = "train", write(tmp_path / "list.csv", "path,speaker", *rows), "-o", tmp_path / "model"
    code, _, error = cli(*command)
    assert (code, "gone.wav" in error, "lost.wav" in error) == (2, True, True)
    code, _, error = cli(
        *command, "--skip-bad", "--system", "gmm-tnorm", "--preset", "paper", *QUICK[:2]
    )
    assert (code, "one pooled model" in error, "No feature mapping" in error) == (0, True, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "relevence=3"], "did you mean 'relevance'"),
        (["--set", "components=-1"], "components"),
        (["--set", "relevance=nan"], "relevance"),
        (["--set", "components"], "KEY=VALUE"),
        (["--system", "x-vector"], "choose from"),
        (["--preset", "paper"], "no preset"),
        (["--system", "embeddings"], "cannot be trained on audio"),
        (["--system", "neural", "--set", "network=./gone.onnx"], "gone.onnx: no such file"),
    ],
)
def test_bad_settings(cli, corpus, tmp_path, arguments, cause):
    code, _, error = cli("train", corpus, "-o", tmp_path / "model", *arguments)
    assert (code, cause in error) == (2, True), error


def test_bad_model_files(cli, small_model, clips, tmp_path):
    data = small_model.read_bytes()
    for content, cause in [
        (data[:-9], "truncated"),
        (data[:200], "truncated"),
        (data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "damaged"),
        (b"", "not a Voxkin model"),
        (Path(clips["john-1"]).read_bytes(), "not a Voxkin model"),
        (data.replace(b'format\\":2', b'format\\":3'), "newer"),
    ]:
        (tmp_path / "model").write_bytes(content)
        code, _, error = cli(
            "compare", clips["john-1"], clips["john-2"], "--model", tmp_path / "model"
        )
        assert (code, cause in error, error.count("\n")) == (2, True, 1), error


def test_the_cache_is_private_bounded_and_never_stale(small_model, files, tmp_path, monkeypatch):
    test, run = shutil.copy(files[1], tmp_path / "test.wav"), voxkin.Run(cache=tmp_path / "cache")
    trials, status = write(tmp_path / "trials.txt", f"{files[0]} {test}"), test.stat()
    first = voxkin.score(trials, small_model, run=run)
    assert {path.stat().st_mode & 0o077 for path in [run.cache, *run.cache.iterdir()]} == {0}
    with monkeypatch.context() as patched:
        patched.setattr("voxkin.model.voices.read_input", None)  # so a rerun cannot read audio
        assert voxkin.score(trials, small_model, run=run) == first
    shutil.copy(files[7], test)
    os.utime(test, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert voxkin.score(trials, small_model, run=run) != first
    for entry in run.cache.iterdir():
        entry.write_bytes(entry.read_bytes()[:99])
    monkeypatch.setenv("VOXKIN_CACHE_GB", "0.0001")
    assert np.isfinite(voxkin.score(trials, small_model, run=run)).all()
    assert sum(path.stat().st_size for path in run.cache.iterdir()) <= 100_000


def test_interrupted_training_resumes(corpus, tmp_path):
    stages = []

    def train(cache, stop_at=None):
        def progress(stage, done, count):
            stages.append(stage)
            if stage == stop_at:
                raise KeyboardInterrupt

        stages.clear()
        run = voxkin.Run(cache=tmp_path / cache, progress=progress)
        return artifact.fingerprint(
            voxkin.train(corpus, "ivector", settings={"components": 8, "dimensions": 9}, run=run)
        )

    with pytest.raises(KeyboardInterrupt):
        train("first", stop_at="Total variability")
    assert "EM" in stages
    resumed = train("first")
    assert "EM" not in stages
    assert resumed == train("second")


def test_compressed_audio_is_not_decoded_for_every_pass(clips, tmp_path, monkeypatch):
    opened, pieces = [], scan.read_input

    def counted(recording):
        opened.append(recording)
        yield from pieces(recording)

    monkeypatch.setattr(scan, "read_input", counted)
    data = [voxkin.Utterance(voxkin.Recording(path), name) for name, path in clips.items()]
    voxkin.train(
        data, settings={"components": 4, "telephone_band": False}, run=voxkin.Run(cache=tmp_path)
    )
    assert len(opened) == 2 * len(clips)


def test_calibration_makes_decisions_possible(cli, corpus, small_model, files, tmp_path):
    calibrated, store = tmp_path / "calibrated.voxkin", tmp_path / "speakers.db"
    assert cli("compare", *files[:2], "--model", small_model)[0] == 3
    (report,) = json.loads(
        cli("calibrate", corpus, "--model", small_model, "-o", calibrated, "--json")[1]
    )
    assert report["min_cllr"] < report["cllr"] < report["min_cllr"] + 0.1 < 1
    assert cli("compare", f"{files[0]}@0-8", files[0], "--model", calibrated)[0] == 0
    cli("enroll", "first", f"{files[0]}@0-8", "--store", store, "--model", small_model)
    assert cli("verify", "first", files[0], "--store", store)[0] == 3
    assert cli("calibrate", corpus, "--store", store)[0] == 0
    assert cli("verify", "first", files[0], "--store", store)[0] == 0
    assert (
        "Too few trials"
        in cli("calibrate", corpus, "--store", store, "--false-accept-rate", 1e-6)[2]
    )


def test_the_default_system_calibrates_itself_only_across_sessions(cli, corpus, files, tmp_path):
    rows = [f"{path}@0-9,{Path(path).parent.name}" for path in files[:54]]
    sessions = write(tmp_path / "sessions.csv", "path,speaker", *rows)
    assert cli("train", sessions, "-o", tmp_path / "model", *QUICK)[0] == 0
    assert len(voxkin.Model.load(tmp_path / "model").calibrations) == 4
    rows = [f"{path},{Path(path).parent.name},one" for path in files[:20]]
    one_session = write(tmp_path / "list.csv", "path,speaker,session", *rows)
    error = cli(
        "train", one_session, "-o", tmp_path / "model", *QUICK, "--set=telephone_band=false"
    )[2]
    assert "two or more sessions" in error
    assert not voxkin.Model.load(tmp_path / "model").calibrations


def test_trials_come_with_their_metadata(cli, files, tmp_path):
    rows = [f"{path},={n // 2},{n}" for n, path in enumerate(files[:12])]
    listed = write(tmp_path / "list.csv", "path,speaker,session", *rows)
    key, table, scores = tmp_path / "key.txt", tmp_path / "people.csv", tmp_path / "scores.txt"
    assert "women meet men" in cli("trials", listed, "-o", key, "--metadata", table)[2]
    assert f'"{files[2]}","\'=1",,15.00' in table.read_text().splitlines()
    voxkin.write_scores(scores, voxkin.read_trials(key), np.arange(66.0))
    assert voxkin.evaluate(scores, key, metadata=table).resampled == "speakers"


def test_a_models_rate_follows_its_data(small_model, files, tmp_path):
    calls = []
    for n, path in enumerate(files[:6]):
        narrow = soxr.resample(soundfile.read(path)[0], 16000, 8000)
        soundfile.write(tmp_path / f"{n}.wav", soxr.resample(narrow, 8000, 44100), 44100)
        calls.append(voxkin.Utterance(voxkin.Recording(str(tmp_path / f"{n}.wav")), str(n)))
    telephone = voxkin.train(calls, "gmm-map", settings={"components": 8})
    assert [band.kind for band in telephone.bands] == ["8000"]
    assert telephone.compare(files[0], calls[0].recording).score > 0
    assert (
        "telephone-band" in voxkin.compare(files[0], calls[0].recording, model=small_model).reason
    )


def test_a_long_recording_is_its_pieces_merged(files):
    model, samples = voxkin.Model.load(), soundfile.read(files[0], dtype="float32")[0]
    once, long = model.voiceprint(files[0]), model.voiceprint((np.tile(samples, 33), 16000))
    assert long.seconds == pytest.approx(33 * once.seconds, rel=0.05)
    assert model.compare(once, long).decision == "accept"


def test_several_recordings_enrol_one_model(small_model, files, tmp_path):
    trials = write(
        tmp_path / "trials.ndx", f"T1 m {files[4]} A", f"T2 m {files[4]} A", f"T3 m {files[4]} A"
    )
    rows = f"T1 {files[0]},{files[1]}", f"T2 {files[1]},{files[0]}", f"T3 {files[0]}"
    scores = voxkin.score(trials, small_model, enrollments=write(tmp_path / "models.trn", *rows))
    assert scores[0] == scores[1] != scores[2]


def test_features_go_out_and_come_back_in(cli, corpus, small_model, files, tmp_path):
    folder, model = tmp_path / "features", tmp_path / "model"
    assert cli("features", corpus.parent, "-o", folder, "--model", small_model)[0] == 0
    written = [f"{folder / Path(path).relative_to(corpus.parent)}.npy" for path in files]
    assert_allclose(np.load(written[0]), voxkin.features(files[0], small_model), atol=1e-4)
    assert cli("train", folder, "-o", model, "--system", "gmm-map", *QUICK[:2])[0] == 0
    same, other = (voxkin.compare(written[0], written[n], model=model).score for n in (0, 9))
    assert same > other + 0.05
    assert "trained on features" in cli("compare", *files[:2], "--model", model)[2]


def test_embeddings_go_out_and_are_compared_by_cosine(cli, clips, tmp_path):
    assert cli("embed", Path(clips["john-1"]).parent, "-o", tmp_path / "vectors.csv")[0] == 0
    vectors = np.array(
        [line.split(",")[1:] for line in (tmp_path / "vectors.csv").read_text().splitlines()[1:]],
        float,
    )
    assert_allclose(vectors[0], voxkin.embed(clips["cori-1"]), atol=1e-6)
    assert (vectors @ vectors.T - np.eye(6)).argmax(axis=1).tolist() == [1, 0, 3, 2, 5, 4]


def test_a_table_of_measurements_gives_likelihood_ratios(cli, tmp_path):
    random, rows = np.random.default_rng(0), ["id;speaker;session;f0;f1;f2"]
    for speaker, voice in enumerate(random.normal([120, 500, 1500], [20, 60, 150], (60, 3))):
        for session, values in enumerate(random.normal(voice, [4, 12, 30], (3, 3))):
            rows.append(
                f"s{speaker}-{session};s{speaker};{session};"
                + ";".join(map(str, values)).replace(".", ",")
            )
    table, model = write(tmp_path / "formants.csv", *rows), tmp_path / "model"
    assert cli("train", table, "-o", model, "--system", "embeddings")[0] == 0
    trials = write(tmp_path / "trials.txt", *(f"s0-0 s{n}-1" for n in range(30)))
    ratios = voxkin.score(trials, model, recordings=table)
    assert ratios[0] > 1 > -1 > np.median(ratios)
