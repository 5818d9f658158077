"""How the built-in model decides on people, rooms and lines that it was not calibrated on.

    PYTHONPATH=recipes python benchmarks/decisions.py DATA [--baseline MODEL] [PART ...]

Each real population is judged by a calibration that left it out, and each half of the development
speakers by one that left that half out. The baseline is another model to report beside it.
"""

import argparse
from functools import cache, partial
from itertools import combinations, cycle
from pathlib import Path

import numpy as np
from lists import LENGTHS, DevList, print_table
from msgspec.structs import replace
from population_calibration import FAMILIES, RATES, fitted, left_out, thresholds
from populations import SPEECH, development, gather
from shifts import FRESH, TUNED, same_sounds, shared_line
from work import SHARED

import voxkin
from voxkin import parallel
from voxkin.audio.reading import read_audio
from voxkin.backend.pairs import Pairs
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND, kind_of
from voxkin.model.gallery import Gallery, band_pair
from voxkin.store.enrollment_checks import check_same_voice


class Bench:
    def __init__(self, data: Path, baseline: voxkin.Model | None, store) -> None:
        self.data, self.model, self.baseline = data, voxkin.Model.load(), baseline
        self.groups = gather(self.model, data, store)[1]
        self.genders = {e.speaker: e.gender for e in voxkin.read_corpus(SHARED / "speech/dev")}
        self.half = {who: n % 2 for n, who in enumerate(sorted(self.genders, key=self.genders.get))}
        self.judges = list(parallel.each(self._without_half, [0, 1]))
        self.lists = {length: DevList.read(data / "wide" / f"{length}.txt") for length in LENGTHS}
        self.lists |= {f"few {name}": each.first_tests() for name, each in self.lists.items()}

    def _without_half(self, half: int) -> voxkin.Model:
        """It keeps the model's thresholds, which the real populations set."""
        people = sorted({each.speaker for each in development(self.data)})
        out = [place for place, who in enumerate(people) if self.half[who] == half]
        kept = [(each, ~np.isin(each.speakers, out).any(axis=1)) for each in self.groups]
        groups = [
            each._replace(evidence=each.evidence.where(at), labels=each.labels[at])
            for each, at in kept
            if each.labels[at].any() and not each.labels[at].all()
        ]
        refits = {
            bands: replace(self.model.calibrations[bands], moments=it.moments, weights=it.weights)
            for bands, it in fitted(groups).items()
        }
        return replace(self.model, calibrations=refits)

    @cache  # noqa: B019 (there is one bench)
    def voiceprints(self, band: str, length: str, side: str, shift=None):
        def make(name: str):
            audio = read_audio(self.data / band / name)
            return self.model.voiceprint(shift(audio.samples, audio.rate) if shift else audio)

        return list(parallel.each(make, getattr(self.lists[length].trials, f"{side}_names")))

    def judge(self, length: str, enrolled, tests, rate: float = 0.01):
        """Each trial's ratio and whether it is accepted, by the half of its enrolled speaker."""
        listed = self.lists[length]
        pairs = Pairs(listed.trials.enroll, listed.trials.test)
        scored = [Gallery(judge, enrolled).score(tests, pairs) for judge in self.judges]
        halves = np.array([self.half[who] for who in listed.speakers[0]])
        both = list(zip(self.judges, scored, strict=True))
        ratios = np.choose(halves, [each.fused(judge.calibrations) for judge, each in both])
        accepted = np.zeros(len(halves), bool)
        for half, (judge, each) in enumerate(both):
            for bands, trials in each.by_bands().items():
                mine = trials[halves[trials] == half]
                accepted[mine] = ratios[mine] >= (
                    judge.calibrations[bands].threshold(rate) or np.inf
                )
        return ratios, accepted

    def rates(self, length: str, accepted) -> list[str]:
        labels = self.lists[length].labels
        return [f"{accepted[~labels].mean():.2%}", f"{accepted[labels].mean():.0%}"]

    def row(self, length: str, enrolled, tests) -> list[str]:
        ratios, accepted = self.judge(length, enrolled, tests)
        metrics = self.lists[length].measure(ratios)
        return [
            f"{metrics.eer:.1%}",
            f"{metrics.cllr:.3f}",
            f"{metrics.min_cllr:.3f}",
            *self.rates(length, accepted),
        ]


FIGURES = ["EER", "Cllr", "minCllr", "False accepts", "Targets accepted"]


def shifted(shift, recordings) -> list:
    return list(parallel.each(lambda it: read_audio(shift(it.samples, it.rate)), recordings))


def prints(model: voxkin.Model, sides) -> list:
    """The voiceprints of both sides, in only the bands that their trials need."""
    make = partial(model.voiceprint, against={kind_of(it) for side in sides for it in side})
    return [list(parallel.each(make, side)) for side in sides]


def populations(bench: Bench) -> None:
    """The threshold that judges a population is set by the others."""

    def rows(name: str, calibrations: dict, others: list):
        trials = voxkin.read_trials(SPEECH / f"populations/{name}.txt")
        pairs, labels = Pairs(trials.enroll, trials.test), trials.labels
        names = trials.enroll_names, trials.test_names
        sides = [
            list(parallel.each(read_audio, [SPEECH / "populations" / it for it in side]))
            for side in names
        ]
        lined = [shifted(shared_line, side) for side in sides]
        for line, heard, kind in ("", sides, WIDEBAND), (" by telephone", lined, TELEPHONE):
            cells, bands = [name + line], band_pair(kind, kind)
            own = replace(calibrations[bands], rates=RATES, thresholds=thresholds(*others, bands))
            for model in filter(
                None, [replace(bench.model, calibrations={bands: own}), bench.baseline]
            ):
                enrolled, tests = prints(model, heard)
                ratios = Gallery(model, enrolled).score(tests, pairs).fused(model.calibrations)
                accepted = ratios >= model.calibrations[bands].threshold(0.01)
                metrics = voxkin.measure(ratios, labels)
                cells += [f"{metrics.eer:.1%}", f"{metrics.cllr:.2f}"]
                cells += [f"{accepted[~labels].mean():.2%}", f"{accepted[labels].mean():.0%}"]
            yield cells

    def table():
        ratios = left_out(bench.groups, bench.model.calibrations)
        for family in FAMILIES:
            kept = [
                it for it in zip(bench.groups, ratios, strict=True) if it[0].source not in family
            ]
            others = list(zip(*kept, strict=True))
            calibrations = fitted(others[0])
            for name in family:
                yield from rows(name, calibrations, others)

    header = ["EER", "Cllr", *FIGURES[3:]]
    print_table(
        ["Left out", *header, *(f"Baseline: {it}" for it in header if bench.baseline)], table()
    )


def verification(bench: Bench) -> None:
    rows = []
    for first, second in ("wide", "wide"), ("phone", "phone"), ("wide", "phone"):
        for length in LENGTHS:
            sides = (
                bench.voiceprints(first, length, "enroll"),
                bench.voiceprints(second, length, "test"),
            )
            rows.append([first, second, length, *bench.row(length, *sides)])
    print_table(["Enrolment", "Test", "List", *FIGURES], rows)


def shifts(bench: Bench) -> None:
    def row(shift) -> list[str]:
        length = "few long" if shift is same_sounds else "few short"
        trials = bench.lists[length].trials
        clean = (
            [read_audio(bench.data / "wide" / it) for it in side]
            for side in (trials.enroll_names, trials.test_names)
        )
        sides = prints(bench.model, [shifted(shift, side) for side in clean])
        eer, _, _, *rates = bench.row(length, *sides)
        return [shift.__name__.replace("_", " "), "no" if shift in FRESH else "yes", eer, *rates]

    print_table(["On both sides", "Tuned on", "EER", *FIGURES[3:]], map(row, TUNED + FRESH))


def enrolment(bench: Bench) -> None:
    """Four clips at once, each from another session where there is one."""

    def clips(who: str, seconds: int) -> list[voxkin.Recording]:
        sessions = cycle(sorted((SHARED / "speech/dev" / who).iterdir()))
        return [
            voxkin.Recording(str(path), None, n * seconds, (n + 1) * seconds)
            for n, path in zip(range(4), sessions, strict=False)
        ]

    voiceprint = cache(bench.model.voiceprint)

    def refused(group: list[voxkin.Recording]) -> bool:
        voiceprints = list(map(voiceprint, group))
        try:
            check_same_voice(bench.model, list(map(str, group)), voiceprints, None)
        except voxkin.VoxkinError:
            return True
        return False

    rows, genders = [], bench.genders
    people = sorted((each.name for each in (SHARED / "speech/dev").glob("*/")), key=genders.get)
    pairs = [(a, b) for a, b in combinations(people, 2) if genders[a] == genders[b]]
    for seconds in 4, 8:
        alone = [clips(who, seconds) for who in people]
        mixed = [clips(a, seconds)[:2] + clips(b, seconds)[:2] for a, b in pairs]
        shares = (np.mean(list(parallel.each(refused, each))) for each in (alone, mixed))
        rows.append([f"{seconds} s", *(f"{share:.0%}" for share in shares)])
    print_table(["Refused, of four clips of", "One person", "Two of one gender"], rows)


PARTS = {
    each.__name__: each
    for each in (
        populations,
        verification,
        shifts,
        enrolment,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--baseline", type=voxkin.Model.load)
    args = parser.parse_args()
    with voxkin.Run().started() as store:
        bench = Bench(args.data.resolve(), args.baseline, store)
        for part in args.parts or PARTS:
            PARTS[part](bench)
