"""No output destroys anything."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import voxkin
from voxkin.errors import OutputError


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def project(tmp_path, monkeypatch, clips):
    """A folder with one of everything that a run reads."""
    monkeypatch.chdir(tmp_path)
    names = sorted(clips)
    for name in names:
        shutil.copy(clips[name], f"{name}.ogg")
    for folder in "kd", "feats/a", "feats/b":
        Path(folder).mkdir(parents=True)
    for name in "a/1", "a/2", "b/1", "b/2":
        np.save(f"feats/{name}.npy", np.eye(3))
    trials = [(a, b) for a in names[::2] for b in names[1::2]]
    for name, rows in {
        "kd/wav.scp": [f"{name} {tmp_path}/{name}.ogg" for name in names],
        "kd/utt2spk": [f"{name} {name[:-2]}" for name in names],
        "kd/spk2gender": ["cori f", "john m", "ljspeech f"],
        "train.scp": [f"{name} {name}.ogg" for name in names],
        "key.txt": [f"{int(a[:-2] == b[:-2])} {a}.ogg {b}.ogg" for a, b in trials],
        "key.html": [f"{int(a[:-2] == b[:-2])} {a}.ogg {b}.ogg" for a, b in trials],
        "scores.svg": [f"{a}.ogg {b}.ogg {n}.5" for n, (a, b) in enumerate(trials)],
        "call.ul": ["\x7f" * 99],
    }.items():
        Path(name).write_text("\n".join(rows) + "\n")
    shutil.copy(Path(__file__).with_name("formats") / "store-1.db", "speakers")
    shutil.copy(Path(__file__).with_name("formats") / "model-1.voxkin", "model")
    shutil.copy("john-1.ogg", "unnamed")
    Path("link").symlink_to("key.txt")
    os.link("kd/utt2spk", "twin")


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("embed train.scp -o train.ark", "train.scp: lists other files"),
        ("embed kd -o kd/wav.ark", "wav.scp: lists other files"),
        ("features john-1.ogg -o train.ark", "train.scp: lists other files"),
        ("score key.txt -o speakers", "holds a store"),
        ("score key.txt -o john-2.ogg", "holds audio"),
        ("score key.txt -o unnamed", "holds audio"),
        ("score key.txt -o call.ul", "holds audio"),
        ("score key.txt -o model", "holds a model"),
        ("score key.txt -o link", "is an input too, as key.txt"),
        ("score key.txt -o ./kd/../key.txt", "is an input too"),
        ("score key.txt --recordings kd -o kd/spk2gender", "is an input too"),
        ("trials kd -o kd/utt2spk", "is an input too"),
        ("trials kd -o twin", "is an input too"),
        ("trials kd --metadata kd/wav.scp", "is an input too"),
        ("trials kd -o f --metadata ./f", "two of this run's outputs"),
        ("trials feats -o feats/a/1.npy", "is an input too"),
        ("train kd -o kd/utt2spk", "is an input too"),
        ("train kd -o speakers", "holds a store"),
        ("calibrate kd -o kd/wav.scp", "is an input too"),
        ("calibrate kd --store speakers -o speakers", "holds a store"),
        ("eval scores.svg --key key.txt --det scores.svg", "is an input too"),
        ("eval scores.svg --key key.html --report key.html", "is an input too"),
        ("fuse scores.svg scores.svg -o scores.svg", "is an input too"),
        ("score key.txt -o nowhere/scores.txt", "not a folder that can be written"),
    ],
)
def test_refused_and_nothing_changes(cli, command, cause):
    before = snapshot()
    code, _, error = cli(*command.split())
    assert (code, cause in error) == (2, True), error
    assert snapshot() == before


@pytest.mark.usefixtures("project")
def test_python_is_guarded_too():
    before, scored = snapshot(), voxkin.read_scores("scores.svg")
    for action in (
        lambda: voxkin.write_scores("speakers", *scored),
        lambda: voxkin.Model.load("model").save("john-1.ogg"),
        lambda: voxkin.evaluate("scores.svg", "key.html", report="key.html"),
    ):
        with pytest.raises(OutputError):
            action()
    assert snapshot() == before


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("score key.txt -o out.txt", ["out.txt"]),
        ("embed john-1.ogg -o out.ark", ["out.ark", "out.scp"]),
        ("features john-1.ogg -o out", ["out/john-1.ogg.npy"]),
        ("eval scores.svg --key key.txt --det o.pdf --report o.html", ["o.pdf", "o.html"]),
    ],
)
def test_a_rerun_gives_the_same_bytes_and_keeps_the_mode(cli, command, written):
    assert cli(*command.split())[0] == 0
    before = snapshot()
    for name in written:
        Path(name).chmod(0o600)
    assert cli(*command.split())[0] == 0
    assert {Path(name).stat().st_mode & 0o777 for name in written} == {0o600}
    assert snapshot() == before


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize("output", ["", "-o -", "-o /dev/stdout", "-o /dev/fd/3 3>&1"])
def test_standard_output_is_a_stream(cli, output):
    cli("trials", "kd", "-o", "expected")
    script = f'(echo first; "$0" -m voxkin trials kd {output}; echo last)'
    subprocess.run(["bash", "-ec", f"{script} > log; {script} >> log", sys.executable], check=True)
    assert Path("log").read_text() == f"first\n{Path('expected').read_text()}last\n" * 2


@pytest.mark.usefixtures("project")
def test_commands_can_be_piped():
    script = '"$0" -m voxkin trials kd --limit 4 | "$0" -m voxkin score - -o -'
    done = subprocess.run(["bash", "-c", script, sys.executable], capture_output=True, text=True)
    assert [line.count("\t") for line in done.stdout.splitlines()] == [2] * 4
