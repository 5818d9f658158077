"""The VQ-MAP paper's figures and tables again, on the development lists.

python benchmarks/vq_map_paper.py DATA [--figures docs/figures]
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from lists import BANDS, DevList, print_table
from work import timed

import voxkin
from voxkin import parallel
from voxkin.backend.frames import FrameScorer
from voxkin.backend.pairs import Pairs
from voxkin.evaluation.metrics import DEFAULT_COSTS
from voxkin.evaluation.plots import draw_det, new_figure, save_figure
from voxkin.frontend.frames import FrontEndSettings, Spectral
from voxkin.mixtures.adaptation import Adaptation, adapt
from voxkin.mixtures.codebook import Codebook
from voxkin.mixtures.training import MixtureSettings, in_memory, train_codebook, train_gmm

METHODS = {
    "VQ-MAP (I = 1)": ("vq-map", Adaptation(12, 1)),
    "VQ-MAP (I = 2)": ("vq-map", Adaptation(12, 2)),
    "GMM-MAP": ("gmm-map", Adaptation(16, 1)),
    "GMM-MAP +var": ("gmm-map", Adaptation(16, 1, variances=True)),
}
SIZES = 64, 128, 256, 512, 1024


def train(data: Path, system: str, adaptation: Adaptation, **others):
    settings = {name: getattr(adaptation, name) for name in adaptation.__struct_fields__} | others
    return voxkin.train(data / "train.csv", system, settings=settings)


def figure_1(path: Path) -> None:
    random = np.random.default_rng(1)
    prior = train_codebook(
        in_memory(random.normal(size=(4000, 2)).astype("f")), MixtureSettings(16)
    )
    speech = random.normal([0.7, 0.4], [0.45, 0.6], (250, 2)).astype("f")
    figure = new_figure(5, 4.2)
    axes = figure.subplots()
    axes.plot(*speech.T, ".", color="0.7", markersize=3, label="Training data")
    axes.plot(*prior.means.T, "ko", label="Background model")
    for iterations, style in (1, "C0+"), (2, "C1x"), (10, "C3."):
        adapted = adapt(prior, speech, Adaptation(10, iterations))
        axes.plot(*adapted.means.T, style, markersize=8, label=f"Adapted, I = {iterations}")
    axes.legend(fontsize=8)
    save_figure(figure, path)


def figure_2(data: Path, path: Path) -> None:
    trials, relevances = DevList.read(data / "long.txt"), [1, 2, 4, 8, 12, 16, 32, 64]
    figure = new_figure(5, 3.6)
    axes = figure.subplots()
    for iterations in 1, 2, 5:
        models = (train(data, "vq-map", Adaptation(r, iterations)) for r in relevances)
        rates = [100 * trials.measure(trials.score(model)).eer for model in models]
        print(f"I = {iterations}:", dict(zip(relevances, np.round(rates, 1).tolist(), strict=True)))
        axes.semilogx(relevances, rates, "o-", label=f"I = {iterations}")
    axes.set(xlabel="Relevance factor r", ylabel="EER (%)")
    axes.set_xticks(relevances, map(str, relevances))
    axes.legend()
    save_figure(figure, path)


def figure_3(data: Path, path: Path) -> None:
    figure, rows = new_figure(10, 5.6), []
    for band, axes in zip(BANDS, figure.subplots(1, 2), strict=True):
        trials, scores = DevList.read(data / band / "long.txt"), {}
        for name, method in list(METHODS.items())[1:]:
            scores[name] = trials.score(train(data / band, *method, shortlist=0))
            exact = trials.measure(scores[name])
            fast = trials.measure(trials.score(train(data / band, *method)))
            change = trials.change(scores["VQ-MAP (I = 2)"], scores[name])
            rows.append(
                [band, name, f"{exact.eer:.2%}", f"{exact.min_dcf:.3f}", change, f"{fast.eer:.2%}"]
            )
        draw_det(
            axes, {name: (each, trials.labels) for name, each in scores.items()}, DEFAULT_COSTS
        )
        axes.set_title(f"{band}/long")
    save_figure(figure, path)
    print_table(
        ["Band", "Method", "EER", "minDCF", "EER against VQ-MAP", "EER with the shortlist"], rows
    )


def least(function, *arguments) -> float:
    return min(timed(partial(function, *arguments)) for _ in range(3))


def tables(data: Path) -> None:
    """CPU time on one thread, without feature extraction, as in the paper."""
    model, names = train(data, *METHODS["GMM-MAP"]), DevList.read(data / "long.txt").trials
    extract = partial(voxkin.features, model=model)
    pooled = [extract(each.recording)[::5] for each in voxkin.read_corpus(data / "train.csv")]
    shards, sides = in_memory(np.concatenate(pooled)), (names.enroll_names, names.test_names)
    enrolled, tests = ([extract(data / name) for name in side[:30]] for side in sides)
    gmms = [train_gmm(shards, MixtureSettings(size, em_iterations=2)) for size in SIZES]

    def times(system: str, adaptation: Adaptation):
        is_vq = system == "vq-map"
        backgrounds = [Codebook(gmm.means) if is_vq else gmm for gmm in gmms]
        scorer = FrameScorer(Spectral(FrontEndSettings()), backgrounds[0], adaptation, 0)
        speaker = scorer.enroll([scorer.summarize(enrolled[0])])

        def match(frames):
            return scorer.score(speaker, scorer.probe([frames]), Pairs.all(1, 1))

        adapting = [[least(adapt, each, x, adaptation) for x in enrolled] for each in backgrounds]
        training = least(train_codebook if is_vq else train_gmm, shards, MixtureSettings())
        return training, np.array(adapting), np.array([least(match, x) for x in tests])

    with parallel.running_on(parallel.Threads(1)):
        taken = {name: times(*method) for name, method in METHODS.items()}
    unit, first, second = taken["VQ-MAP (I = 2)"][1].mean(axis=1), [], []
    for name, (training, adapting, matching) in taken.items():
        spreads = (f"{t.mean() * 1e3:.2f} ± {t.std() * 1e3:.2f}" for t in (adapting[0], matching))
        first.append([name, f"{training:.2f}", *spreads])
        second.append([name, *(f"{ratio:.2f}" for ratio in adapting.mean(axis=1) / unit)])
    print_table(["Method", "Background model, s", "Adaptation, ms", "Matching, ms"], first)
    print_table(["Method", *map(str, SIZES)], second)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--figures", type=Path, default=Path(__file__).parents[1] / "docs/figures")
    args = parser.parse_args()
    figure_1(args.figures / "vq-map-1.png")
    figure_2(args.data / "phone", args.figures / "vq-map-2.png")
    figure_3(args.data, args.figures / "vq-map-3.png")
    tables(args.data / "phone")
