"""From WAV files to an EER on phone/long with an empty cache: our commands beside Kaldi's.

python benchmarks/experiment.py DATA [gmm-map] [ivector]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from shlex import quote

import kaldi
from lists import print_table
from work import timed

import voxkin

SCRIPT = Path(__file__).resolve().with_name("kaldi_experiment.sh")


def command(*arguments) -> bytes:
    return subprocess.check_output([sys.executable, "-m", "voxkin", *map(str, arguments)])


def ours(system: str, band: Path, folder: Path) -> tuple[float, float, float]:
    """The seconds to train, the seconds in all, and the EER."""
    model, scores, key, cache = (
        folder / "model",
        folder / "scores",
        band / "long.txt",
        folder / "cache",
    )
    options, results = ("--system", system, "--set", "components=512", "--cache", cache), []
    training = timed(lambda: command("train", band / "train.csv", "-o", model, *options))
    scoring = timed(lambda: command("score", key, "--model", model, "-o", scores, "--cache", cache))
    judging = timed(
        lambda: results.append(command("eval", scores, "--key", key, "--json", "--resamples", 0))
    )
    return training, training + scoring + judging, json.loads(results[0])["eer"]


def theirs(system: str, band: Path, folder: Path) -> tuple[float, float, float]:
    """The same, with the better of Kaldi's back ends."""
    seconds = kaldi.run(f"bash {quote(str(SCRIPT))} {system} {quote(str(band))}", folder)
    eers = [
        voxkin.evaluate(path, band / "long.txt", resamples=0).eer
        for path in folder.glob("*.scores")
    ]
    return float((folder / "trained").read_text()) if system == "ivector" else 0, seconds, min(eers)


def race(system: str, data: Path) -> list[tuple[float, float, float]]:
    with tempfile.TemporaryDirectory() as scratch:
        return [side(system, data.resolve() / "phone", Path(scratch)) for side in (ours, theirs)]


def ivector_training(data: Path) -> dict:
    (mine, *_), (peer, *_) = race("ivector", data)
    return {"ours": mine, "peer": peer, "ratio": peer / mine, "name": "Kaldi (two cores each)"}


def row(system: str, data: Path) -> list[str]:
    mine, peer = race(system, data)
    training = f"{mine[0]:.1f} and {peer[0]:.0f}" if peer[0] else ""
    return [
        system,
        f"{mine[1]:.1f}",
        f"{peer[1]:.0f}",
        f"{peer[1] / mine[1]:.1f}",
        f"{mine[2]:.1%}",
        f"{peer[2]:.1%}",
        training,
    ]


if __name__ == "__main__":
    header = [
        "System",
        "Ours, s",
        "Kaldi, s",
        "Ratio",
        "Our EER",
        "Kaldi's EER",
        "Training alone, s",
    ]
    print_table(
        header,
        (row(system, Path(sys.argv[1])) for system in sys.argv[2:] or ("gmm-map", "ivector")),
    )
