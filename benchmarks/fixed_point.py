"""What searching in integers does to the first paper's systems, beside what another seed does.

python benchmarks/fixed_point.py DATA
"""

import sys
from pathlib import Path

import numpy as np
from lists import BANDS, LENGTHS, DevList, print_table

import voxkin

WAYS = {
    "Exact": {"fixed_point": False},
    "Adapting in fixed point": {"mixture.fixed_point": False},
    "Training too (the default)": {},
    "Exact, with another seed": {"fixed_point": False, "seed": 1},
    "Exact, with no shortlist": {"fixed_point": False, "shortlist": 0},
    "Wholly in integers": {"fixed_point": False, "integer": True},
}


def mean_eer(data: Path, system: str, settings: dict) -> str:
    """The geometric mean over the four lists."""
    if "integer" in settings and system != "vq-map":
        return ""
    eers = []
    for band in BANDS:
        model = voxkin.train(data / band / "train.csv", system, settings=settings)
        lists = (DevList.read(data / band / f"{length}.txt") for length in LENGTHS)
        eers += [each.measure(each.score(model)).eer for each in lists]
    return f"{np.exp(np.log(eers).mean()):.2%}"


if __name__ == "__main__":
    systems, data = ("vq-map", "gmm-map"), Path(sys.argv[1])
    rows = ([way, *(mean_eer(data, it, chosen) for it in systems)] for way, chosen in WAYS.items())
    print_table(["Mean EER", *systems], rows)
