"""Fit how a model weighs a trial against other enrolled voices, on many simulated stores.

    python recipes/neighbors.py DATA [--model MODEL] [-o OUT]

It prints the weights of one fit for all bands, as a default needs them, and the errors of each real
population under a fit that left it out.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cast import Heard, cast
from msgspec.structs import replace
from populations import POPULATIONS

import voxkin
from voxkin import parallel
from voxkin.arrays import Array
from voxkin.backend.neighbors import NeighborCalibration
from voxkin.backend.pairs import Pairs
from voxkin.backend.ratios import weighted
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND
from voxkin.model.gallery import Gallery, band_pair
from voxkin.store.sketches import SHORTLIST, sketches
from voxkin.training.condition_aware import TOLERATED, fit_weights

# Each kind of store: how many of the population it has (None is half), how many from other
# populations, how many from the crowd, and its weight in the fit.
STORES = {
    "4": (4, 0, 0, 1),
    "10": (10, 0, 0, 1),
    "15": (16, 0, 0, 1),
    "half": (None, 0, 0, 1.5),
    "mixed": (None, 250, 0, 0.7),
    "few, mixed": (6, 20, 10, 0.5),
    "crowded": (None, 250, 600, 0.7),
    "lone, of 4": (1, 2, 1, 0.3),
    "lone, of 30": (1, 15, 15, 0.3),
    "lone, of 800": (1, 200, 600, 0.3),
}
_WEIGHTS = {"dev": 2.5, "simulated": 0.05}  # of each group; a real population has 1
_ENROLLED = 100  # claimed speakers, over all the draws of one kind of store
_FEW_MARGIN = 0.8  # for populations that we lack, where there are few neighbours
_SAMPLE = 150  # trials of each kind for each unit of weight
_BLANK = NeighborCalibration()


class Trials(NamedTuple):
    """Those of one group in one kind of store, for one pair of bands."""

    group: str
    family: str
    store: str
    bands: str
    tolerated: float  # false accepts
    scores: Array
    cues: Array
    labels: Array


def simulate(model: voxkin.Model, heard: list[Heard]) -> list[Trials]:
    """The trials of every group in every kind of store."""
    kinds = product((WIDEBAND, TELEPHONE), repeat=2)
    found = parallel.each(lambda pair: list(_in_bands(model, heard, *pair)), list(kinds))
    return [each for part in found for each in part]


def _in_bands(model: voxkin.Model, heard: list[Heard], *kinds) -> Iterator[Trials]:
    bands, random = band_pair(*kinds), np.random.default_rng(0)
    enrolled, tests = (
        [it for it in heard if it.enrolled == side and it.voiceprint.kind is kind]
        for side, kind in zip((True, False), kinds, strict=True)
    )
    gallery = Gallery(model, [each.voiceprint for each in enrolled])
    bits = _bits(model, enrolled, kinds)
    groups, families, people, sessions, genders = (
        np.array([getattr(each, field) for each in enrolled])
        for field in ("group", "family", "person", "session", "gender")
    )
    for group in dict.fromkeys(each.group for each in tests):
        asked = [each for each in tests if each.group == group]
        own = np.flatnonzero(groups == group)
        if (everyone := len(set(people[own]))) < 4:
            continue
        pairs = Pairs.all(len(asked), len(enrolled)).swapped()
        evidence = gallery.score([each.voiceprint for each in asked], pairs).evidence
        measures = model.calibrations[bands].measures(evidence).reshape(len(asked), -1, 4)
        seconds = evidence.seconds.reshape(len(asked), -1, 2)
        distances = np.array(
            [np.bitwise_count(bits ^ it).sum(1) for it in _bits(model, asked, kinds)]
        )
        same = np.array([people == each.person for each in asked])
        fair = np.array([genders == each.gender for each in asked])
        fair &= ~(same & np.array([sessions == each.session for each in asked]))
        foreign = np.flatnonzero((families != asked[0].family) & (families != "crowd"))
        # Nothing in its store can mend a lone speaker's plain ratios, so it need only match them.
        impostors = measures[:, own, 1][(fair & ~same)[:, own]]
        plain_rate = np.mean(impostors >= model.calibrations[bands].threshold(0.01))
        for name, (count, *others, _) in STORES.items():
            tolerated = max(plain_rate if count == 1 else 0, TOLERATED)
            count, parts = min(count or max(everyone // 2, 4), everyone), []
            for _ in range(1 + min(_ENROLLED, 2 * len(own)) // count):
                shuffled = random.permutation(own)
                firsts = np.sort(np.unique(people[shuffled], return_index=True)[1])
                claimed = shuffled[firsts[:count]]
                pools = zip((foreign, np.flatnonzero(families == "crowd")), others, strict=True)
                store = np.concatenate([claimed, *(random.permutation(it)[:n] for it, n in pools)])
                nearest = store[np.argsort(distances[:, store], axis=1)[:, :SHORTLIST]]
                test, place = np.nonzero(fair[:, claimed])
                at, listed = (test, claimed[place]), nearest[test]
                pool = measures[test[:, None], listed]
                pool[listed == claimed[place, None]] = np.nan
                neighborhoods = _BLANK.neighborhoods(pool)
                inputs = _BLANK.inputs(measures[at], neighborhoods, len(store) - 1, seconds[at])
                parts.append((*inputs, same[at]))
            columns = map(np.concatenate, zip(*parts, strict=True))
            yield Trials(group, asked[0].family, name, bands, tolerated, *columns)


def _bits(model: voxkin.Model, heard: list[Heard], kinds) -> Array:
    found = sketches(model, [each.voiceprint for each in heard])
    return np.array([np.frombuffer(each[kinds[0].narrower(kinds[1])], np.uint64) for each in found])


def fitted(groups: list[Trials]) -> NeighborCalibration:
    """One fit for all these trials."""
    random, parts, numbers = np.random.default_rng(0), [], defaultdict(lambda: len(numbers))
    for group, _, store, bands, tolerated, scores, cues, labels in groups:
        if not 0 < labels.mean() < 1:
            continue
        source = group.split()[0]
        weight = _WEIGHTS.get(source, 1) * STORES[store][-1] / len(set(bands.split("/")))
        # The impostors who score highest decide the fit, so they are sampled apart.
        total = scores.sum(axis=1)
        strata = np.where(labels, 0, 1 + (total > np.quantile(total[~labels], 0.9)))
        chances = np.minimum(1, weight * _SAMPLE / np.bincount(strata)[strata])
        kept = np.flatnonzero(random.random(len(labels)) < chances)
        weights = weight / chances[kept] / np.bincount(labels)[labels[kept].astype(int)]
        weights *= TOLERATED / tolerated
        shared = (np.full(len(kept), it) for it in (numbers[source, store, bands], tolerated))
        parts.append((cues[kept], scores[kept], labels[kept], weights, *shared))
    cues, *others = map(np.concatenate, zip(*parts, strict=True))
    # Fitted on standardised cues, and then expressed for the cues as they are.
    standard = np.diag(np.append(1, 1 / cues[:, 1:].std(axis=0)))
    standard[0, 1:] = -cues[:, 1:].mean(axis=0) / cues[:, 1:].std(axis=0)
    weights = standard @ fit_weights((cues @ standard).astype(np.float32), *others)
    weights[2, 0] -= _FEW_MARGIN
    return NeighborCalibration(tuple(map(tuple, weights.round(3).tolist())))


def by_bands(groups: list[Trials]) -> dict[str, NeighborCalibration]:
    """Wideband trials have their own fit. All our calls are simulated, so theirs is over all."""
    wide = band_pair(WIDEBAND, WIDEBAND)
    fits = dict.fromkeys((each.bands for each in groups), fitted(groups))
    return fits | {wide: fitted([each for each in groups if each.bands == wide])}


def with_neighbors(model: voxkin.Model, groups: list[Trials]) -> voxkin.Model:
    """The model with a fit for each pair of bands."""
    fits = by_bands(groups)
    changed = {
        pair: replace(it, with_neighbors=fits[pair]) for pair, it in model.calibrations.items()
    }
    return replace(model, calibrations=changed)


def print_left_out(groups: list[Trials]) -> None:
    """False accepts and targets accepted. Only the real populations can be left out."""
    families = sorted({each.family for each in groups if each.group in POPULATIONS})
    without = [[each for each in groups if each.family != family] for family in families]
    whole, *others = parallel.each(by_bands, [groups, *without])
    fits = dict(zip(families, others, strict=True))
    outcomes = defaultdict(lambda: defaultdict(list))
    for group, family, store, bands, _, scores, cues, labels in groups:
        fit = fits.get(family, whole)[bands]
        accepted = weighted(scores, cues @ np.array(fit.weights)) >= fit.threshold(0.01)
        name = "simulated" if group.startswith("simulated") else group
        outcomes[bands, name][store].append(np.column_stack([accepted, labels]))
    print("\n| Bands | Population | " + " | ".join(STORES) + " |\n" + "|---" * 12 + "|")
    for row, stores in sorted(outcomes.items()):
        cells = dict.fromkeys(STORES, "")
        for store, parts in stores.items():
            accepted, labels = np.concatenate(parts).T
            cells[store] = f"{accepted[~labels].mean():.1%}, {accepted[labels].mean():.0%}"
        print("| " + " | ".join([*row, *cells.values()]) + " |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", help="by default the built-in one")
    parser.add_argument("-o", "--output", help="where to save the model with the new weights")
    args = parser.parse_args()
    model = voxkin.Model.load(args.model)
    with voxkin.Run().started() as cache:
        groups = simulate(model, cast(model, args.data.resolve(), cache))
        print(fitted(groups).weights)
        print_left_out(groups)
        if args.output:
            with_neighbors(model, groups).save(args.output)
