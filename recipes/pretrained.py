"""Measure all that Voxkin ships of a named network: its calibration, and its check on first load.

    python recipes/pretrained.py DATA [campplus[=FILE]]

It follows the built-in model's recipe, and must be run again whenever that model changes. The
network hears about 70 hours of speech, which takes 45 minutes on two cores.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import msgspec
import numpy as np
from cast import cast
from msgspec.structs import replace
from neighbors import print_left_out, simulate, with_neighbors
from population_calibration import calibrated, left_out
from populations import POPULATIONS, Group, gather

import voxkin
from voxkin.embedders.hub import as_pinned
from voxkin.model.pretrained import Figures, around, figures_path, similarities


def with_impostors(model: voxkin.Model, groups: list[Group]) -> voxkin.Model:
    """The development speakers' cosines give the scale that neighbours and grouping work in."""
    found = {
        each.bands: each.evidence.scores[~each.labels, 0] for each in groups if each.source == "dev"
    }
    changed = {
        bands: replace(
            it,
            impostors=(round(float(found[bands].mean()), 3), round(float(found[bands].std()), 3)),
        )
        for bands, it in model.calibrations.items()
    }
    return replace(model, calibrations=changed)


def print_left_out_alone(model: voxkin.Model, groups: list[Group]) -> None:
    """The most false accepts of each real population, under a calibration that left it out."""
    worst = defaultdict(float)
    for each, llrs in zip(groups, left_out(groups, model.calibrations), strict=True):
        if each.source in POPULATIONS and (~each.labels).sum() > 1000:
            rate = np.mean(llrs[~each.labels] >= model.calibrations[each.bands].threshold(0.01))
            worst[each.source] = max(worst[each.source], rate)
    print(", ".join(f"{name} {rate:.2%}" for name, rate in worst.items()))


def rounded(values: np.ndarray) -> list:
    return np.vectorize(lambda value: float(f"{value:.4g}"))(values).tolist()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("name", nargs="?", default="campplus")
    args = parser.parse_args()
    pinned, copy = as_pinned(args.name)
    model = around(network := pinned.network(copy), pinned.name, advised=True)
    with voxkin.Run().started() as cache:
        model, groups = gather(model, args.data.resolve(), cache)
        model = with_impostors(calibrated(model, groups), groups)
        stores = simulate(model, cast(model, args.data.resolve(), cache))
        model = with_neighbors(model, stores)
        builtin = voxkin.Model.load().identity
        figures = Figures(builtin, similarities(network), model.calibrations, model.validations)
        figures_path(pinned.name).write_bytes(msgspec.json.encode(figures, enc_hook=rounded))
        print_left_out_alone(model, groups)
        print_left_out(stores)
