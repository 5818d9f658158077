import json

import numpy as np
import pytest

import voxkin

RANDOM = np.random.default_rng(0)
LABELS = np.arange(2000) % 10 == 0
NOISE = RANDOM.normal(0, 2, 2000)
SYSTEMS = {"old": NOISE + 4 * LABELS - 2, "new": NOISE + 5 * LABELS - 2.5}


@pytest.fixture
def files(tmp_path):
    """The key, and each system's scores in an order of its own, under one name in two folders."""
    names = [f"e{n % 37} t{n}" for n in range(len(LABELS))]
    (tmp_path / "key").write_text(
        "\n".join(map("{:d} {}".format, LABELS.tolist(), names, strict=True))
    )
    for name, scores in SYSTEMS.items():
        (tmp_path / name).mkdir()
        lines = RANDOM.permutation(list(map("{} {}".format, names, scores, strict=True)))
        (tmp_path / name / "scores").write_text("\n".join(lines))
    return [tmp_path / name for name in ("key", "old/scores", "new/scores")]


def test_systems_are_measured_as_they_are_alone_and_changes_are_paired(files):
    key, *paths = files
    found = voxkin.compare_systems(paths, key, resamples=200)
    old, new = alone = [voxkin.evaluate(each, key, resamples=200) for each in paths]
    assert found.systems == dict(zip(map(str, paths), alone, strict=True))
    from_arrays = voxkin.compare_systems(SYSTEMS, voxkin.read_trials(key), resamples=200)
    assert from_arrays.changes["new"] == found.changes[str(paths[1])]
    for metric, change in from_arrays.changes["new"].items():
        assert change.relative == pytest.approx(getattr(new, metric) / getattr(old, metric) - 1)
        assert change.interval[0] < change.relative < change.interval[1] < 0
    assert from_arrays._repr_html_().count("<tr>") == 4


def test_the_command_prints_one_table_and_draws_one_plot(cli, files, tmp_path):
    key, *paths = files
    options = "--key", key, "--costs", "VoxCeleb", "--resamples", 20
    code, printed, _ = cli("eval", *paths, *options, "--det", tmp_path / "det.svg")
    assert (code, printed.splitlines()[4].split()[0]) == (0, "change")
    assert "Pmiss + 99 Pfa" in printed
    assert all(str(each) in (tmp_path / "det.svg").read_text() for each in paths)
    assert len(json.loads(cli("eval", *paths, *options, "--json")[1])["systems"]) == 2
    assert "not both" in cli("eval", paths[0], *options, "--p-target", 0.5)[2]


@pytest.mark.parametrize("name", ["sre16", "NIST SRE 2016", "2016", "SRE-16"])
def test_two_priors_give_the_mean_of_their_costs(name):
    scores, costs = SYSTEMS["new"], []
    for ratio in 99, 199:
        levels = np.r_[np.log(ratio), scores, np.inf][:, None]
        costs.append(
            (scores[LABELS] < levels).mean(1) + ratio * (scores[~LABELS] >= levels).mean(1)
        )
    found = voxkin.evaluate(scores, LABELS, costs=voxkin.Costs.preset(name), resamples=0)
    assert found.min_dcf == pytest.approx(np.min(costs, axis=1).mean())
    assert found.act_dcf == pytest.approx(np.mean(costs, axis=0)[0])


def test_plots_come_back_as_figures():
    assert len(voxkin.plot(SYSTEMS, LABELS).axes[0].get_legend().get_texts()) == 2
    assert [it.get_title() for it in voxkin.plot(SYSTEMS, LABELS, "tippett").axes] == [*SYSTEMS]


def test_labels_of_minus_one_are_not_targets():
    scores = SYSTEMS["old"]
    assert voxkin.measure(scores, 2 * LABELS - 1) == voxkin.measure(scores, LABELS)
