"""A named network beside its plain cosines: from two recordings alone, and in a store.

    PYTHONPATH=recipes python benchmarks/pretrained.py DATA [campplus[=FILE]]

Half of a list's people are enrolled at a time, and the other half are the impostors. All three
ways judge the same trials. The calibration was tuned on these lists.
"""

import argparse
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from cast import Heard, development_list, population
from lists import LENGTHS, print_table
from populations import POPULATIONS
from sklearn.linear_model import LogisticRegression
from stores import add, name

import voxkin
from voxkin import parallel
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND

_DRAWS = 3


def trials(model: voxkin.Model, heard: list[Heard], paths) -> np.ndarray:
    """Rows of the label, the cosine, and the ratio with its threshold: alone, and in the store."""
    heard = [each for each in heard if not model.rules.why_unusable(each.voiceprint)]
    random, rows, tests = np.random.default_rng(0), [], [it for it in heard if not it.enrolled]
    for _ in range(_DRAWS):
        order = (heard[n] for n in random.permutation(len(heard)))
        everyone = list({each.person: each for each in order if each.enrolled}.values())
        for half in everyone[::2], everyone[1::2]:
            add(
                store := voxkin.Store(next(paths), model=model),
                {name(it): it.voiceprint for it in half},
            )
            alone = voxkin.score_all(
                *([it.voiceprint for it in each] for each in (half, tests)), model=model
            )
            known, thresholds = set(map(name, half)), {}
            for test, column in zip(tests, alone.T, strict=True):
                ranking = {
                    it.name: it for it in store.identify(test.voiceprint, top=len(half)).ranking
                }
                for each, llr in zip(half, column, strict=True):
                    same, ranked = each.person == test.person, ranking[name(each)]
                    fair = each.gender == test.gender and not (
                        same and each.session == test.session
                    )
                    if fair and (same or name(test) not in known):
                        if (
                            kinds := (each.voiceprint.kind, test.voiceprint.kind)
                        ) not in thresholds:
                            thresholds[kinds] = (
                                model.compare(each.voiceprint, test.voiceprint).threshold,
                                store.verify(name(each), test.voiceprint).threshold,
                            )
                        cold, stored = thresholds[kinds]
                        rows.append((same, ranked.score, llr, cold, ranked.llr, stored))
    return np.array(rows, float)


def figures(llrs, thresholds, labels) -> str:
    metrics, accepted = voxkin.measure(llrs, labels), llrs >= thresholds
    rates = f"{accepted[~labels].mean():.2%}, {accepted[labels].mean():.0%}"
    return f"{metrics.eer:.1%}, {metrics.cllr:.2f}, {rates}"


def band_rows(model: voxkin.Model, data: Path, kind, paths):
    """The cosine gets a logistic calibration, and the threshold for 1%, from the dev lists."""
    jobs = [partial(development_list, str(data), length, kind) for length in LENGTHS]
    jobs += [partial(population, each, kind) for each in POPULATIONS]
    lists = parallel.each(lambda job: job(model), jobs)
    found = {each[0].group: trials(model, each, paths) for each in lists}
    dev = np.vstack([found[f"dev {length}"] for length in LENGTHS])
    plain = LogisticRegression(alpha=0, class_weight="balanced").fit(dev[:, 1:2], dev[:, 0])
    least = np.quantile(plain.decision_function(dev[dev[:, 0] == 0, 1:2]), 0.99)
    for group, rows in found.items():
        ways = (plain.decision_function(rows[:, 1:2]), least), rows.T[2:4], rows.T[4:]
        line = ", telephone" if kind is TELEPHONE else ""
        yield [group + line, *(figures(*each, rows[:, 0] > 0) for each in ways)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("model", nargs="?", default="campplus")
    args = parser.parse_args()
    model, data = voxkin.Model.load(args.model), args.data.resolve()
    with voxkin.Run().started(), tempfile.TemporaryDirectory() as scratch:
        paths = (Path(scratch, f"{n}.db") for n in count())
        table = (
            row for kind in (WIDEBAND, TELEPHONE) for row in band_rows(model, data, kind, paths)
        )
        print_table(["EER, Cllr, false accepts, accepted", "Cosine", "Alone", "In a store"], table)
