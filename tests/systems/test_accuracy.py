"""Each system keeps the EER that the manual gives it, on real speech across sessions.

`pytest tests/systems/test_accuracy.py -s` prints the figures.
"""

import re
from itertools import permutations
from pathlib import Path

import msgspec
import pytest
import soundfile

import voxkin
from voxkin.training.systems.registry import SYSTEMS

MANUAL = (Path(__file__).parents[2] / "docs/systems.md").read_text()
SECTION = MANUAL.partition("## With little training data")[2].partition("\n## ")[0]
DOCUMENTED = dict(re.findall(r"^\| `([\w-]+)` \| ([\d.]+) \|$", SECTION, re.M))
# Neither changes a wideband score, and each takes as long again.
SHORTCUTS = {"default": {"calibrate": False, "telephone_band": False}}


def beginnings(source, folder, seconds):
    """The start of each recording, as a WAV file in `folder`."""
    for each in voxkin.read_corpus(source):
        path = folder / f"{each.speaker}-{each.session}.wav"
        soundfile.write(path, *soundfile.read(each.recording.path, seconds * 16000))
        yield msgspec.structs.replace(each, recording=voxkin.Recording(str(path)))


@pytest.fixture(scope="module")
def training_data(shared, tmp_path_factory):
    return list(beginnings(shared / "speech/train", tmp_path_factory.mktemp("train"), 8))


@pytest.fixture(scope="module")
def trials(shared, tmp_path_factory):
    """20 s of each development session, against two 10 s of each other one of its gender."""
    folder = tmp_path_factory.mktemp("dev")
    pairs = permutations(beginnings(shared / "speech/dev", folder, 20), 2)
    rows = [
        f"{a.speaker == b.speaker:d}\t{a.recording}\t{b.recording}@{span}"
        for a, b in pairs
        for span in ("0-10", "10-20")
        if a.gender == b.gender
    ]
    (folder / "trials.txt").write_text("\n".join(rows))
    return voxkin.read_trials(folder / "trials.txt")


def test_every_system_that_learns_from_an_hour_of_audio_has_a_figure():
    others = {"xvector", "neural", "neural-fusion", "embeddings"}
    assert SYSTEMS.keys() - DOCUMENTED.keys() == others


@pytest.mark.parametrize("system", DOCUMENTED)
def test_the_documented_error_rate(system, training_data, trials):
    model = voxkin.train(training_data, system, settings=SHORTCUTS.get(system))
    eer = 100 * voxkin.measure(voxkin.score(trials, model), trials.labels).eer
    print(f"| `{system}` | {eer:.1f} |")
    assert eer == pytest.approx(float(DOCUMENTED[system]), rel=0.15)
