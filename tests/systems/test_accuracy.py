"""Each system keeps the EER that the manual gives it, on real speech across sessions."""

import re
from itertools import permutations
from pathlib import Path

import pytest
import soundfile

import voxkin
from voxkin.training.systems.registry import SYSTEMS

MANUAL = Path(__file__).parents[2] / "docs/systems.md"
DOCUMENTED = dict(re.findall(r"^\| `([\w-]+)` \| [\d.]+ \| ([\d.]+) \|", MANUAL.read_text(), re.M))
# Neither changes a wideband score, and each takes as long again.
SHORTCUTS = {"default": {"calibrate": False, "telephone_band": False}}


@pytest.fixture(scope="module")
def wide_short(shared, tmp_path_factory):
    """The list `wide/short`, as time ranges of the development sessions."""
    sessions, rows = voxkin.read_corpus(shared / "speech/dev"), []
    seconds = {each: int(soundfile.info(each.recording.path).duration) for each in sessions}
    for a, b in permutations(sessions, 2):
        if a.gender == b.gender and seconds[a] >= 20:
            tests = (f"{b.recording}@{5 * n}-{5 * n + 5}" for n in range(min(seconds[b] // 5, 8)))
            rows += [f"{a.speaker == b.speaker:d}\t{a.recording}@0-20\t{test}" for test in tests]
    path = tmp_path_factory.mktemp("lists") / "short.txt"
    path.write_text("\n".join(rows))
    return voxkin.read_trials(path)


def test_every_system_that_learns_from_audio_has_a_figure():
    assert SYSTEMS.keys() - DOCUMENTED.keys() == {"neural", "neural-fusion", "embeddings"}


@pytest.mark.parametrize("system", DOCUMENTED)
def test_the_documented_error_rate(system, shared, wide_short, tmp_path_factory):
    assert (len(wide_short), wide_short.labels.sum()) == (37_056, 1_376)
    run = voxkin.Run(cache=tmp_path_factory.getbasetemp() / "accuracy")  # systems share stages
    model = voxkin.train(shared / "speech/train", system, settings=SHORTCUTS.get(system), run=run)
    eer = 100 * voxkin.measure(voxkin.score(wide_short, model, run=run), wide_short.labels).eer
    assert eer == pytest.approx(float(DOCUMENTED[system]), rel=0.15)
