"""Each system, trained on a band's `train/` alone, on the four development lists.

python benchmarks/accuracy.py DATA [SYSTEM[,KEY=VALUE]... ...] [--subsystems] [--det PLOT]
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from lists import BANDS, LENGTHS, DevList, print_table, summary
from msgspec.structs import replace

import voxkin
from voxkin import artifact
from voxkin.evaluation.plots import det_figure, save_figure
from voxkin.model.model import new_model
from voxkin.training.systems.registry import SYSTEMS


def without(model: voxkin.Model, name: str) -> voxkin.Model:
    bands = [
        replace(b, subsystems={n: m for n, m in b.subsystems.items() if n != name})
        for b in model.bands
    ]
    return new_model(model.system, bands, model.settings)


def row(named: str, args: argparse.Namespace) -> list[str]:
    system, *changes = named.split(",")
    settings, curves, training, scoring, sizes = dict(c.split("=") for c in changes), {}, [], 0, []
    for band in BANDS:
        with tempfile.TemporaryDirectory() as cache:
            started, run = time.perf_counter(), voxkin.Run(cache=cache)
            model = voxkin.train(args.data / band / "train.csv", system, settings=settings, run=run)
            training.append(time.perf_counter() - started)
            sizes.append(len(artifact.encode(model)) / 1e6)
            for name in (f"{band}/{length}" for length in LENGTHS):
                trials, started = DevList.read(args.data / f"{name}.txt"), time.perf_counter()
                scores = trials.score(model, run=run)
                scoring += time.perf_counter() - started
                curves[name] = scores, trials.labels
                for subsystem in model.bands[-1].subsystems if args.subsystems else ():
                    change = trials.change(trials.score(without(model, subsystem), run=run), scores)
                    print(f"<!-- {name}: adding {subsystem} changes the EER by {change} -->")
    if args.det:
        save_figure(det_figure(curves), args.det)
    figures = summary(curves.values(), calibrated=bool(model.calibrations))
    return [f"`{named}`", *figures, *np.ceil([max(training), scoring, max(sizes)]).astype(int)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("systems", nargs="*", default=[*SYSTEMS][:9])
    parser.add_argument(
        "--subsystems", action="store_true", help="what each subsystem of a fusion adds"
    )
    parser.add_argument("--det", type=Path, help="where to draw the last system's curves")
    args = parser.parse_args()
    names = [f"{band} {length}" for band in BANDS for length in LENGTHS]
    header = ["System", *names, "Mean", "minDCF", "Cllr", "Training, s", "Scoring, s", "MB"]
    print_table(header, (row(each, args) for each in args.systems))
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")
