"""A pretrained network with plain cosine scoring, with our back end, and fused with the default.

python benchmarks/neural.py DATA NETWORK.onnx [KEY=VALUE]...
"""

import sys
from pathlib import Path

import numpy as np
from lists import BANDS, LENGTHS, DevList, print_table

import voxkin
from voxkin import parallel
from voxkin.scorers.pairs import Pairs


def rows(data: Path, settings: dict):
    for band in BANDS:
        model = voxkin.train(data / band / "train.csv", "neural-fusion", settings=settings)
        column, key = list(model.bands[0].members).index("neural"), "neural/pooled"
        for length in LENGTHS:
            listed, rate = DevList.read(data / band / f"{length}.txt"), model.bands[0].rate
            names = listed.trials.enroll_names, listed.trials.test_names
            with voxkin.Run().started():
                sides = [
                    list(parallel.each(model.voiceprint, [data / band / n for n in each]))
                    for each in names
                ]
            pairs = Pairs(listed.trials.enroll, listed.trials.test)
            scored = model.gallery(sides[0]).score(sides[1], pairs)
            blank = np.ones_like(sides[0][0].traces[rate].summaries[key])
            a, b = (
                np.array([v.traces[rate].summaries[key] if v.traces else blank for v in side])[
                    :, 1:
                ]
                for side in sides
            )
            cosine = (a @ b.T / np.outer(*(np.linalg.norm(x, axis=1) for x in (a, b))))[pairs]
            fused = scored.fused(model.calibrations)
            results = [listed.measure(each) for each in (cosine, scored.scores[:, column], fused)]
            costs = f"{results[2].min_dcf:.2f}", f"{results[2].cllr:.2f}"
            yield [
                f"{band}/{length}",
                *(f"{each.eer:.2%}" for each in results),
                listed.change(cosine, fused),
                *costs,
            ]


if __name__ == "__main__":
    changes = {"network": sys.argv[2]} | dict(change.split("=") for change in sys.argv[3:])
    header = ["List", "Cosine", "Our back end", "Fused", "Fused against cosine", "minDCF", "Cllr"]
    print_table(header, rows(Path(sys.argv[1]), changes))
