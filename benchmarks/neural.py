"""A pretrained network with plain cosine scoring, with our back end, and fused with the default.

python benchmarks/neural.py DATA NETWORK.onnx [KEY=VALUE]...
"""

import sys
import time
from pathlib import Path

import numpy as np
from lists import BANDS, LENGTHS, DevList, print_table, summary

import voxkin
from voxkin import artifact, parallel
from voxkin.backend.pairs import Pairs
from voxkin.model.gallery import Gallery

WAYS = "Cosine", "Our back end", "Fused"


def embeddings(voiceprints, kind) -> np.ndarray:
    """The network's own, at unit length. A recording without speech has zeros."""
    found = [
        v.statistics[kind].summaries["neural/pooled"][1:] if v.statistics else 0
        for v in voiceprints
    ]
    rows = np.array(np.broadcast_arrays(*found), np.float32)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30)


def scores(model: voxkin.Model, folder: Path, trials: voxkin.Trials) -> list[np.ndarray]:
    """In each of the `WAYS`, from one pass of the network."""
    with voxkin.Run().started():
        sides = [
            list(parallel.each(model.voiceprint, [folder / name for name in names]))
            for names in (trials.enroll_names, trials.test_names)
        ]
    band, pairs = model.bands[0], Pairs(trials.enroll, trials.test)
    scored = Gallery(model, sides[0]).score(sides[1], pairs)
    enrolled, tests = (embeddings(side, band.kind) for side in sides)
    network = scored.evidence.scores[:, list(band.subsystems).index("neural")]
    return [(enrolled @ tests.T)[pairs], network, scored.fused(model.calibrations)]


def main(data: Path, settings: dict) -> None:
    curves = {way: [] for way in WAYS}
    for band in BANDS:
        started = time.perf_counter()
        model = voxkin.train(data / band / "train.csv", "neural-fusion", settings=settings)
        size = len(artifact.encode(model)) / 1e6
        print(f"{band}: trained in {time.perf_counter() - started:.0f} s, {size:.0f} MB")
        for length in LENGTHS:
            listed, started = DevList.read(data / band / f"{length}.txt"), time.perf_counter()
            found = scores(model, data / band, listed.trials)
            seconds, change = time.perf_counter() - started, listed.change(found[0], found[2])
            print(f"{length}: {seconds:.0f} s; fused against cosine, {change}", flush=True)
            for way, each in zip(WAYS, found, strict=True):
                curves[way].append((each, listed.labels))
    names = [f"{band} {length}" for band in BANDS for length in LENGTHS]
    rows = ([way, *summary(curves[way], calibrated=way == "Fused")] for way in WAYS)
    print_table(["Scoring", *names, "Mean", "minDCF", "Cllr"], rows)


if __name__ == "__main__":
    changes = dict(change.split("=") for change in sys.argv[3:])
    main(Path(sys.argv[1]), {"network": sys.argv[2]} | changes)
