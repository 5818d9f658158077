"""The CMLLR-SVM paper's tables and figure again, with every step of its pipeline switched on.

python benchmarks/cmllr_svm_paper.py DATA [--figures docs/figures]
"""

import argparse
import runpy
from pathlib import Path

import numpy as np
from lists import DevList, print_table
from msgspec.structs import replace
from work import SHARED

import voxkin
from voxkin.audio.reading import read_audio
from voxkin.evaluation.fusion import fuse_scores
from voxkin.evaluation.metrics import DEFAULT_COSTS
from voxkin.evaluation.plots import draw_det, new_figure, save_figure
from voxkin.frontend.frames import FrontEnd, Spectral
from voxkin.frontend.speech import Speech

SYSTEMS = {"MFCC-GMM (a)": "gmm-tnorm", "MFCC-SVM (b)": "glds-svm", "CMLLR-SVM (c)": "cmllr-svm"}


def main(data: Path, figures: Path) -> None:
    trials = DevList.read(data / "long.txt")

    def train(system: str, **settings):
        if system == "gmm-tnorm":
            settings["cohort_corpus"] = str(SHARED / "speech/crowd/crowd.csv")
        return voxkin.train(data / "train.csv", system, preset="paper", settings=settings)

    def row(name: str, scores) -> list[str]:
        metrics = trials.measure(scores)
        return [name, f"{metrics.min_dcf:.3f}", f"{metrics.eer:.2%}"]

    def forward(system: str, **settings):
        return trials.score(train(system, **settings), direction="forward")

    rounds = (
        row(f"CMLLR-SVM {n + 1} it.", forward("cmllr-svm", adaptive_rounds=n)) for n in range(5)
    )
    print_table(["System", "MDC", "EER"], rounds)

    models = {name: train(system) for name, system in SYSTEMS.items()}
    both = [
        [trials.score(m, direction=d) for d in ("forward", "backward")] for m in models.values()
    ]
    parts = dict(zip(SYSTEMS, both, strict=True))
    parts |= {
        "Baseline (a+b)": both[0] + both[1],
        "All-combination (a+b+c)": both[0] + both[1] + both[2],
    }
    fused = {
        name: fuse_scores(enumerate(scores), trials.speakers[0]) for name, scores in parts.items()
    }
    print_table(["System", "MDC", "EER"], (row(*each) for each in fused.items()))
    print("\nAdding CMLLR changes the EER by", trials.change(*list(fused.values())[3:]))
    figure, curves = new_figure(10, 5), [(name, (s, trials.labels)) for name, s in fused.items()]
    for axes, shown in zip(figure.subplots(1, 2), (curves[:3], curves[3:]), strict=True):
        draw_det(axes, dict(shown), DEFAULT_COSTS)
    save_figure(figure, figures / "cmllr-svm-2.png")

    rows = []
    for (name, system), (mapped, _) in zip(SYSTEMS.items(), both, strict=True):
        plain = forward(system, feature_mapping=False)
        rows.append([name, row("", plain)[2], row("", mapped)[2], trials.change(plain, mapped)])
    print_table(["Forward system", "EER without mapping", "With it", "Change"], rows)
    (subsystem,) = models["MFCC-SVM (b)"].bands[0].subsystems.values()
    found = channels_found(subsystem.frontend, data, trials)
    print(f"\nThe simulated channel is found for {found:.0%} of the tests")


def channels_found(frontend: FrontEnd, data: Path, trials: DevList) -> float:
    """The truth comes from the simulator itself, which draws it from the session's name."""
    simulate = runpy.run_path(str(SHARED / "speech/prepare"))["telephone"]
    unmapped, found = Spectral(replace(frontend.settings, normalization="none")), []
    for name in trials.trials.test_names:
        truth = simulate(np.sin(np.arange(1600.0)), "/".join(Path(name).parts[1:3]))[1]
        guess = frontend.mapping.likeliest(unmapped(Speech(read_audio(data / name), 8000)))
        found.append(guess.endswith(truth))
    return float(np.mean(found))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--figures", type=Path, default=Path(__file__).parents[1] / "docs/figures")
    args = parser.parse_args()
    main(args.data / "phone", args.figures)
