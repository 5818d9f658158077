"""From WAV files to an EER on phone/long with an empty cache: our commands beside Kaldi's.

python benchmarks/experiment.py DATA [gmm-map] [ivector]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from shlex import quote
from typing import NamedTuple

import kaldi
from lists import print_table

import voxkin

SCRIPT = Path(__file__).resolve().with_name("kaldi_experiment.sh")


def command(*arguments) -> bytes:
    return subprocess.check_output([sys.executable, "-m", "voxkin", *map(str, arguments)])


class Outcome(NamedTuple):
    training: float  # seconds
    total: float
    eer: float
    min_dcf: float
    min_cllr: float


def ours(system: str, band: Path, folder: Path) -> Outcome:
    model, scores, key = folder / "model", folder / "scores", band / "long.txt"
    cache, started = ("--cache", folder / "cache"), time.perf_counter()
    options = "--system", system, "--set", "components=512"
    command("train", band / "train.csv", "-o", model, *options, *cache)
    training = time.perf_counter() - started
    command("score", key, "--model", model, "-o", scores, *cache)
    result = json.loads(command("eval", scores, "--key", key, "--json", "--resamples", 0))
    return Outcome(training, time.perf_counter() - started, *map(result.get, Outcome._fields[2:]))


def theirs(system: str, band: Path, folder: Path) -> Outcome:
    """With the better of Kaldi's back ends."""
    seconds = kaldi.run(f"bash {quote(str(SCRIPT))} {system} {quote(str(band))}", folder)
    results = [voxkin.evaluate(p, band / "long.txt", resamples=0) for p in folder.glob("*.scores")]
    best = min(results, key=lambda each: each.eer)
    training = float((folder / "trained").read_text())
    return Outcome(training, seconds, best.eer, best.min_dcf, best.min_cllr)


def race(system: str, data: Path) -> list[Outcome]:
    with tempfile.TemporaryDirectory() as scratch:
        return [side(system, data.resolve() / "phone", Path(scratch)) for side in (ours, theirs)]


def ivector_training(data: Path) -> dict:
    (mine, *_), (peer, *_) = race("ivector", data)
    return {"ours": mine, "peer": peer, "ratio": peer / mine, "name": "Kaldi (two cores each)"}


def rows(systems: list[str], data: Path):
    for system in systems:
        for who, each in zip(("Voxkin", "Kaldi"), race(system, data), strict=True):
            times = f"{each.training:.1f}", f"{each.total:.1f}"
            yield [system, who, *times, f"{each.eer:.1%}", *(f"{cost:.2f}" for cost in each[3:])]


if __name__ == "__main__":
    header = ["System", "Toolkit", "Training, s", "In all, s", "EER", "minDCF", "minCllr"]
    print_table(header, rows(sys.argv[2:] or ["gmm-map", "ivector"], Path(sys.argv[1])))
