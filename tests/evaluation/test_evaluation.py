import hashlib
import re

import msgspec
import numpy as np
import pytest

from voxkin.errors import DataError, OutputError, SettingsError
from voxkin.evaluation.metrics import Costs, measure
from voxkin.reports.evaluate import evaluate

ENROLL, TEST = np.divmod(np.arange(8 * 32), 32)
LABELS = ENROLL == TEST % 8
SCORES = (np.random.default_rng(0).normal(size=len(TEST)) + 2 * LABELS - 1).round(3)
PAIRS = [f"e{e} <b>t{t}" for e, t in zip(ENROLL, TEST, strict=True)]
ENROLL_FACTS = [f"e{n},s{n},{'fm'[n % 2]},30" for n in range(8)]
TEST_FACTS = [f"<b>t{n},s{n % 8},{'fm'[n % 2]},{3 if n < 16 else 10}" for n in range(32)]


@pytest.fixture
def write(tmp_path):
    def write(name, lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return write


@pytest.fixture
def lists(write):
    scores = [f"{pair} {score}" for pair, score in zip(PAIRS, SCORES, strict=True)]
    key = [
        f"{p} {'target' if same else 'nontarget'}" for p, same in zip(PAIRS, LABELS, strict=True)
    ]
    return write("a&b.txt", scores[::-1]), write("key.txt", key)


@pytest.fixture
def metadata(write):
    return lambda rows: write("metadata.csv", ["path,speaker,gender,seconds", *rows])


def test_json_holds_the_metrics_and_how_they_were_found(lists, tmp_path):
    costs = Costs(0.2, 1, 1)
    result = evaluate(*lists, costs=costs, resamples=50, det=tmp_path / "det.svg")
    fields = msgspec.json.decode(msgspec.json.encode(result))
    for name, value in msgspec.structs.asdict(measure(SCORES, LABELS, costs)).items():
        low, high = fields["intervals"][name]
        assert low < fields[name] == pytest.approx(value)
        assert fields[name] < high
    assert (fields["trials"], fields["targets"], fields["nontargets"]) == (256, 32, 224)
    assert fields["costs"] == {"p_target": 0.2, "miss": 1, "false_accept": 1}
    assert fields["resampled"] == "enrolments"
    assert "Misses" in (tmp_path / "det.svg").read_text()


@pytest.mark.parametrize(
    ("rows", "resampled"),
    [
        (ENROLL_FACTS + TEST_FACTS, "speakers"),
        (ENROLL_FACTS, "enrolled speakers"),
        (TEST_FACTS, "enrolments"),
    ],
)
def test_metadata_decides_what_is_resampled(lists, metadata, rows, resampled):
    assert evaluate(*lists, metadata=metadata(rows), resamples=5).resampled == resampled


@pytest.mark.parametrize(
    ("rows", "cause"), [(ENROLL_FACTS[1:], "no speaker for 'e0'"), (["x,s,f,1"], "no recording")]
)
def test_metadata_of_another_list_is_refused(lists, metadata, rows, cause):
    with pytest.raises(DataError, match=f"metadata.csv: .*{cause}"):
        evaluate(*lists, metadata=metadata(rows))


@pytest.mark.parametrize("label", ["", " target"])
def test_a_key_needs_both_labels(lists, write, label):
    with pytest.raises(DataError, match=r"bare\.txt: a key needs"):
        evaluate(lists[0], write("bare.txt", [pair + label for pair in PAIRS]))


def test_the_report_is_complete_inert_and_escaped(lists, metadata, tmp_path):
    facts = metadata(ENROLL_FACTS + TEST_FACTS)
    evaluate(*lists, metadata=facts, resamples=20, report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert page.count("<svg") == 4
    assert not re.search(r'<script|<b>|a&b|src=|href="[^#]|url\([^#]', page)
    for file in (*lists, facts):
        assert hashlib.sha256(file.read_bytes()).hexdigest() in page

    rows = [re.findall("<td>(.*?)</td>", row) for row in page.split("<tr>")]
    groups = {"Both female": (ENROLL % 2 == 0) & (TEST % 2 == 0), "2–4 s": TEST < 16}
    for name, chosen in groups.items():
        eer = measure(SCORES[chosen], LABELS[chosen]).eer
        assert [name, "16", str(chosen.sum() - 16), f"{eer:.2%}"] in [row[:4] for row in rows]
    worst = [float(row[2]) for row in rows if len(row) == 3 and row[1].startswith("&lt;b&gt;t")]
    assert worst == [*np.sort(SCORES[LABELS])[:10], *np.sort(SCORES[~LABELS])[:-11:-1]]


def test_a_report_on_two_tied_trials(write, tmp_path):
    scores, key = write("s", ["a b 0", "a c 0"]), write("k", ["a b target", "a c nontarget"])
    assert evaluate(scores, key, report=tmp_path / "r.html").intervals is None
    page = (tmp_path / "r.html").read_text()
    assert "50.00%" in page
    assert page.count("needs metadata") == 2


def test_a_report_cannot_replace_a_list(lists):
    before = lists[0].read_bytes()
    with pytest.raises(OutputError, match="is an input too"):
        evaluate(*lists, resamples=0, report=lists[0])
    with pytest.raises(SettingsError, match=r"\.html"):
        evaluate(*lists, resamples=0, report=lists[0].with_name("report.txt"))
    assert lists[0].read_bytes() == before


def test_an_infinite_score_is_named(write):
    scores, key = write("s", ["a b 0", "a c -inf"]), write("k", ["a b target", "a c nontarget"])
    with pytest.raises(DataError, match="s: 'a c' scores infinity"):
        evaluate(scores, key)
