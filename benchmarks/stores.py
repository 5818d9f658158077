"""How stores decide among their own speakers, and how `calibrate` does on unlabelled recordings.

    PYTHONPATH=recipes python benchmarks/stores.py DATA [--model MODEL] [PART ...]

The built-in weights were tuned on these populations. `recipes/neighbors.py` leaves each out.
"""

import argparse
import tempfile
from collections import defaultdict
from functools import cached_property, partial
from itertools import count
from pathlib import Path

import numpy as np
from cast import Heard, development_list, population
from lists import print_table
from populations import POPULATIONS, SPEECH

import voxkin
from voxkin import parallel
from voxkin.frontend.inputs import WIDEBAND
from voxkin.model.voices import Reading
from voxkin.store.enrollment import admit, commit

_SIZES = 1, 3, 10, 30


class Bench:
    def __init__(self, data: Path, model: voxkin.Model, scratch: Path) -> None:
        self.model, self._paths = model, (scratch / f"{n}.db" for n in count())
        jobs = [partial(population, name, WIDEBAND) for name in POPULATIONS]
        jobs += [partial(development_list, str(data), it, WIDEBAND) for it in ("short", "long")]
        found = parallel.each(lambda job: self._usable(job(model)), jobs)
        self.groups = {heard[0].group: heard for heard in found}

    @cached_property
    def crowd(self) -> list[Heard]:
        def heard(each: voxkin.Utterance) -> Heard:
            return Heard("crowd", True, each.speaker, "", "", self.model.voiceprint(each.recording))

        people = voxkin.read_corpus(SPEECH / "crowd/crowd.csv")
        return shuffled(self._usable(parallel.each(heard, people)))

    def store(self, enrolled: list[Heard]) -> voxkin.Store:
        store = voxkin.Store(next(self._paths), model=self.model)
        add(store, {name(each): each.voiceprint for each in enrolled})
        return store

    def _usable(self, heard) -> list[Heard]:
        return [each for each in heard if not self.model.rules.why_unusable(each.voiceprint)]


def add(store: voxkin.Store, voiceprints: dict) -> None:
    """As `enroll_all` does once it has read the audio."""
    model = store.model
    admitted = {who: admit(model, Reading(), who, [each]) for who, each in voiceprints.items()}
    commit(store._contents, model, admitted, force=True)


def name(heard: Heard) -> str:
    return f"{heard.family}/{heard.person}"


def shuffled(items: list) -> list:
    return [items[n] for n in np.random.default_rng(0).permutation(len(items))]


def people(heard: list[Heard]) -> list[Heard]:
    """One enrolment of each, in a random order."""
    return shuffled(list({it.person: it for it in shuffled(heard) if it.enrolled}.values()))


def outcomes(store: voxkin.Store, claimed: list[Heard], heard: list[Heard]):
    """Each trial's label and acceptance. Impostors are of the claimed gender, and not enrolled."""
    names, enrolled, thresholds = set(map(name, claimed)), len(store.speakers()), {}
    for test in (each for each in heard if not each.enrolled):
        mine = [it for it in claimed if it.gender == test.gender and it.session != test.session]
        mine = [it for it in mine if it.person == test.person or name(test) not in names]
        if mine:  # a ranking holds the ratios that `verify` gives
            ranking = store.identify(test.voiceprint, top=enrolled).ranking
            llrs = {each.name: each.llr for each in ranking}
            for each in mine:
                if (kinds := (each.voiceprint.kind, test.voiceprint.kind)) not in thresholds:
                    thresholds[kinds] = store.verify(name(each), test.voiceprint).threshold
                yield each.person == test.person, llrs[name(each)] >= thresholds[kinds]


def rates(found) -> str:
    labels, accepted = np.array(found).T
    return f"{accepted[~labels].mean():.2%}, {accepted[labels].mean():.0%}"


def verification(bench: Bench) -> None:
    """Each half is enrolled in turn. Small stores are drawn until 12 people have been claimed."""

    def sizes(heard: list[Heard]) -> list[str]:
        everyone, cells = people(heard), []
        for size in _SIZES:
            size = min(size, len(everyone) - 5)
            draws = [everyone[start : start + size] for start in range(0, 12, size)]
            cells.append([each for it in draws for each in outcomes(bench.store(it), it, heard)])
        halves = everyone[::2], everyone[1::2]
        cells.append([each for it in halves for each in outcomes(bench.store(it), it, heard)])
        return list(map(rates, cells))

    def among_all(group: str) -> str:
        heard, found = bench.groups[group], []
        foreign = {it[0].family: it for it in bench.groups.values()}
        del foreign[heard[0].family]
        for half in 0, 1:
            others = [each for it in foreign.values() for each in people(it)[half::2]]
            own = people(heard)[half::2]
            found += outcomes(bench.store(own + others), own, heard)
        return rates(found)

    def row(group: str) -> list[str]:
        return [group, *sizes(bench.groups[group]), among_all(group)]

    header = ["False accepts, targets accepted", *map(str, _SIZES), "Half", "Half of all"]
    print_table(header, map(row, bench.groups))


def calibration(bench: Bench) -> None:
    def row(group: str) -> list[str]:
        trials = voxkin.read_trials(SPEECH / f"populations/{group}.txt")
        given = shuffled(list(trials.enroll_names))[:15]
        recordings = [voxkin.Recording(str(SPEECH / "populations" / each)) for each in given]
        model, reports = voxkin.calibrate(
            [voxkin.Utterance(it, "") for it in recordings], bench.model
        )
        used = [Path(each).parent for each in given]
        sides = (trials.enroll_names, trials.enroll), (trials.test_names, trials.test)
        others = np.all(
            [np.array([Path(n).parent not in used for n in it])[at] for it, at in sides], 0
        )
        cells, labels = [group, reports[-1].method], trials.labels[others]
        for each in bench.model, model:
            llrs = voxkin.score(trials, each)[others]
            least = each.compare(*recordings[:2]).threshold
            metrics = voxkin.measure(llrs, labels)
            cells += [f"{metrics.cllr:.2f}", f"{metrics.min_cllr:.2f}"]
            cells.append(rates(np.column_stack([labels, llrs >= least])))
        return cells

    figures = ["Cllr", "minCllr", "false accepts, targets accepted"]
    header = [f"{when}: {each}" for when in ("Before", "After") for each in figures]
    print_table(["On 15 unlabelled recordings", "Method", *header], map(row, POPULATIONS))


def identification(bench: Bench) -> None:
    """Half of the development speakers at a time, among a crowd that the network has met."""

    def row(group: str, size: int) -> list[str]:
        heard, named = bench.groups[group], defaultdict(list)
        for half in 0, 1:
            own = people(heard)[half::2]
            store = bench.store(own + bench.crowd[: size - len(own)])
            sessions = {each.person: each.session for each in own}
            for test in heard:
                if not test.enrolled and sessions.get(test.person) != test.session:
                    found = store.identify(test.voiceprint).speaker
                    known = test.person in sessions
                    named[known].append(found == name(test) if known else bool(found))
            strangers = bench.crowd[-500:][half::2]
            named["crowd"] += [bool(store.identify(each.voiceprint)) for each in strangers]
        return [group, f"{size:,}", *(f"{np.mean(named[it]):.1%}" for it in (True, False, "crowd"))]

    header = ["List", "Enrolled", "Named rightly", "Strangers named", "Of the crowd, named"]
    cases = [("dev long", size) for size in (20, 100, 1000, 3500)] + [("dev short", 1000)]
    print_table(header, (row(*each) for each in cases))


PARTS = {each.__name__: each for each in (verification, calibration, identification)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--model")
    args = parser.parse_args()
    with voxkin.Run().started(), tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.data.resolve(), voxkin.Model.load(args.model), Path(scratch))
        for part in args.parts or PARTS:
            PARTS[part](bench)
