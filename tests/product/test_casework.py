"""The report of a case, and what the validation report says of its model and its list."""

import hashlib
import html
import re
from pathlib import Path

import networks
import numpy as np
import pytest
import soundfile
from sklearn.linear_model import LogisticRegression

import voxkin
from voxkin.evaluation.validation import Validation
from voxkin.model.model import BUILTIN


def text_of(path):
    page = path.read_text()
    assert not re.search(r'<script|<b>|src=|href="[^#]|url\([^#]', page)
    return html.unescape(re.sub(r"(<[^!][^>]*>|\s)+", " ", page.partition("</style>")[2]))


def digest(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@pytest.fixture(scope="module")
def laboratory(synthetic_corpus, tmp_path_factory):
    """A model that was calibrated on six speakers, and a list that has one of them."""
    folder, rows = tmp_path_factory.mktemp("laboratory"), voxkin.read_corpus(synthetic_corpus)
    short = [(it.recording.between(0, 4), it.speaker, it.session) for it in rows]
    voxkin.calibrate(short[:12])[0].save(folder / "mine.voxkin")
    soundfile.write(folder / "silent.wav", np.zeros(32000), 16000)
    lines = [f"{path},{who},{session}" for path, who, session in short[10:22]]
    (folder / "list.csv").write_text(
        "\n".join(["path,speaker,session", *lines, "silent.wav,voice06,2"])
    )
    return folder


@pytest.fixture
def validated(laboratory, cli, monkeypatch):
    monkeypatch.chdir(laboratory)
    if not Path("ratios.txt").exists():
        cli("trials", "list.csv", "-o", "key.txt", "--metadata", "people.csv")
        cli("score", "key.txt", "-o", "ratios.txt", "--model", "mine.voxkin")
    return "ratios.txt", "--key", "key.txt", "--metadata", "people.csv"


def test_a_case_gives_its_evidence_and_its_sources_but_no_verdict(cli, clips, tmp_path):
    john, cori = (soundfile.read(clips[name])[0] for name in ("john-2", "cori-2"))
    sides = np.c_[np.r_[cori, 0 * john], np.r_[0 * cori, john]]
    soundfile.write(call := tmp_path / "<b>call.wav", sides, 16000)
    known, asked = clips["john-1"], f"{call}:B@7.5-15"
    page = tmp_path / "case.html"
    assert cli("compare", known, asked, "--report", page)[0] == 0
    result, text = voxkin.compare(known, asked), text_of(page)
    assert all(digest(each) in text for each in (known, call, BUILTIN))
    assert "Channel 2 of 2 Range 7.50 to 15.00 s Bandwidth up to 8.0 kHz" in text
    assert f"Speech used {result.test_seconds:.1f} s" in text
    found = re.search(r"log₁₀ of the ratio (\S+) 95% interval (\S+) to (\S+) At its bound no", text)
    value, low, high = map(float, found.groups())
    assert low < high
    assert low <= value == round(result.llr / np.log(10), 2) <= high
    assert f"This case: {value:.2f}" in text
    assert not re.search("accept|reject|inconclusive|threshold", text, re.IGNORECASE)


def test_a_case_without_speech_has_no_ratio_and_one_without_a_calibration_no_report(
    clips, tmp_path
):
    voxkin.report_case(clips["john-1"], (np.zeros(32000), 16000), page := tmp_path / "case.html")
    assert "No likelihood ratio can be given: the test has no speech" in text_of(page)
    raw = networks.save(tmp_path / "tiny.onnx")
    with pytest.raises(voxkin.VoxkinError, match="needs a calibrated model"):
        voxkin.report_case(clips["john-1"], clips["john-2"], page, model=raw)


def test_a_case_is_set_against_the_calibrations_data_and_a_given_validation(cli, clips, validated):
    pair = clips["john-1"], clips["john-2"], "--model", "mine.voxkin", "--report", "case.html"
    cli("compare", *pair, "--validation", *validated)
    text = text_of(Path("case.html"))
    assert "unlike the calibration data in: seconds of known speech" in text
    assert f"Cllr {voxkin.evaluate('ratios.txt', 'key.txt').cllr:.3f}," in text
    assert "such as voice05" in text
    assert digest("mine.voxkin") in text


def test_the_validation_names_its_model_and_repeats_every_warning(cli, clips, validated):
    notes = cli("eval", *validated, "--report", "report.html", "--model", "mine.voxkin")[2]
    text = text_of(Path("report.html"))
    threshold = voxkin.compare(clips["john-1"], clips["john-2"], model="mine.voxkin").threshold
    assert text.count(f"The model's, wideband: {threshold:.2f}") == 2
    assert f"mine.voxkin (system: builtin) Model's SHA-256 {digest('mine.voxkin')}" in text
    for warning in (
        "1, such as silent.wav",
        "No gender is given",
        "errors",
        "1 of 6, such as voice05",
    ):
        assert warning in text
        assert warning in notes
    assert "not this model's" not in text
    trials, scores = voxkin.read_scores("ratios.txt")
    voxkin.write_scores(
        "other.txt", trials, np.where(voxkin.read_trials("key.txt").labels, 9, scores - 9)
    )
    notes = cli(
        "eval", "other.txt", *validated[1:], "--report", "other.html", "--model", "builtin"
    )[2]
    assert "These are not this model's scores" in notes
    assert "There are no errors to count" in notes


def test_an_interval_is_that_of_refitting_to_resampled_speakers():
    random, speakers = np.random.default_rng(0), np.arange(3000) % 30
    labels = np.arange(3000) < 600
    llrs = 2 * (
        np.where(labels, 2, -2) + random.normal(0, 2, 3000) + random.normal(size=30)[speakers]
    )
    refits = []
    for counts in random.multinomial(30, np.full(30, 1 / 30), 60):
        weights = counts[speakers] / np.bincount(labels, counts[speakers])[labels.astype(int)]
        refits.append(
            LogisticRegression(alpha=0)
            .fit(llrs[:, None], labels, weights)
            .decision_function([[-8]])
        )
    low, high = Validation.of("", llrs, labels, speakers).interval(-8)
    assert low == -8  # these ratios are twice too bold, and the interval says so
    assert high == pytest.approx(np.mean(refits) + 1.96 * np.std(refits), abs=0.2)
