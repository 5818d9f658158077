"""Each system, trained on a band's `train/` alone, on the four development lists.

python benchmarks/accuracy.py DATA [SYSTEM[,KEY=VALUE]... ...] [--members]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from lists import BANDS, LENGTHS, DevList, print_table
from msgspec.structs import replace

import voxkin
from voxkin import artifact
from voxkin.systems.registry import SYSTEMS


def without(model: voxkin.Model, name: str) -> voxkin.Model:
    bands = [
        replace(b, members={n: m for n, m in b.members.items() if n != name}) for b in model.bands
    ]
    return replace(model, bands=tuple(bands), calibrations={})


def row(data: Path, named: str, ablate: bool) -> list[str]:
    system, *changes = named.split(",")
    settings, results, training, scoring, sizes = dict(c.split("=") for c in changes), [], [], 0, []
    for band in BANDS:
        with tempfile.TemporaryDirectory() as cache:
            started, run = time.perf_counter(), voxkin.Run(cache=cache)
            model = voxkin.train(data / band / "train.csv", system, settings=settings, run=run)
            training.append(time.perf_counter() - started)
            sizes.append(len(artifact.encode(model)) / 1e6)
            for length in LENGTHS:
                trials, started = DevList.read(data / band / f"{length}.txt"), time.perf_counter()
                scores = trials.score(model, run=run)
                scoring += time.perf_counter() - started
                results.append(trials.measure(scores))
                for name in model.bands[-1].members if ablate else ():
                    change = trials.change(trials.score(without(model, name), run=run), scores)
                    print(f"<!-- {band}/{length}: adding {name} changes the EER by {change} -->")
    eers = np.array([100 * each.eer for each in results])
    cllr = "cllr" if model.calibrations else "min_cllr"
    costs = [
        f"{np.mean([getattr(each, name) for each in results]):.2f}" for name in ("min_dcf", cllr)
    ]
    costs[1] += "" if model.calibrations else "*"
    figures = (f"{each:.2f}" for each in (*eers, np.exp(np.log(eers).mean())))
    return [
        f"`{named}`",
        *figures,
        *costs,
        f"{max(training):.0f}",
        f"{scoring:.0f}",
        f"{max(sizes):.2g}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("systems", nargs="*", default=[*SYSTEMS][:9])
    parser.add_argument("--members", action="store_true", help="what each member of a fusion adds")
    args = parser.parse_args()
    names = [f"{band} {length}" for band in BANDS for length in LENGTHS]
    header = ["System", *names, "Mean", "minDCF", "Cllr", "Training, s", "Scoring, s", "MB"]
    print_table(header, (row(args.data, each, args.members) for each in args.systems))
