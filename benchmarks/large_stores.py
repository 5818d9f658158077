"""Times, memory and the search's recall in stores of very many synthetic speakers.

    PYTHONPATH=recipes python benchmarks/large_stores.py DATA [SIZE ...]

Each synthetic voiceprint is a random blend of four of the crowd's. The real populations are
enrolled among them, and their tests are the queries. A million take 10 GB of disk.
"""

import argparse
import tempfile
import threading
from functools import partial
from pathlib import Path

import numpy as np
from lists import print_table
from msgspec.structs import replace
from product import clips, process
from stores import Bench, add, name, people
from work import timed

import voxkin
from voxkin import parallel
from voxkin.backend.pairs import Pairs
from voxkin.frontend.inputs import WIDEBAND
from voxkin.model.band import POOLED
from voxkin.store import rows
from voxkin.store.packing import pack, unpack
from voxkin.store.sketches import SHORTLIST

_BATCH, _QUERIES, _SOURCES = 1000, 200, 1500


class Filler:
    """It fills a store, and keeps each query's best match by the exact scores."""

    def __init__(self, bench: Bench, path: Path) -> None:
        wide = [
            [it for it in own if it.voiceprint.kind is WIDEBAND] for own in bench.groups.values()
        ]
        tests = [each.voiceprint for own in wide for each in own if not each.enrolled]
        self.queries = tests[:: len(tests) // _QUERIES][:_QUERIES]
        self._sources = [it.voiceprint for it in bench.crowd if it.voiceprint.kind is WIDEBAND]
        self._sources = self._sources[:_SOURCES]
        self._summaries = {
            (kind, key): np.array([it.statistics[kind].summaries[key] for it in self._sources])
            for kind, statistics in self._sources[0].statistics.items()
            for key in statistics.summaries
        }
        self._scorers = {
            f"{key}/{POOLED}": each.scorers[POOLED]
            for key, each in bench.model.bands[-1].subsystems.items()
        }
        self._probes = {
            key: each.probe(self._column(self.queries, key)) for key, each in self._scorers.items()
        }
        self.store = voxkin.Store(path, model=bench.model)
        real = {name(each): each.voiceprint for own in wide for each in people(own)}
        add(self.store, real)
        self.best = self._exact({who: self.store.voiceprint(who) for who in real})
        self.count, self._writing = len(real), threading.Lock()

    def fill(self, size: int) -> None:
        starts = range(self.count, size, _BATCH)
        for found in parallel.each(partial(self._batch, size), starts):
            self.best = list(map(max, self.best, found, strict=True))
        self.count = size

    def _batch(self, size: int, start: int) -> list:
        random, count = np.random.default_rng(start), min(_BATCH, size - start)
        picks, weights = (
            random.integers(_SOURCES, size=(4, count)),
            random.normal(size=(4, count, 1)),
        )
        weights = (weights / np.linalg.norm(weights, axis=0)).astype(np.float32)
        blends = {}
        for key, each in self._summaries.items():
            blends[key] = each[picks[0]]
            if "/" in key[1]:  # the conditions stay those of the first
                mean = each[:, 1:].mean(axis=0)
                parts = (w * (each[at, 1:] - mean) for w, at in zip(weights, picks, strict=True))
                blends[key][:, 1:] = mean + sum(parts)
        packed = {}
        for n, first in enumerate(self._sources[pick] for pick in picks[0]):
            statistics = {
                kind: replace(it, summaries={key: blends[kind, key][n] for key in it.summaries})
                for kind, it in first.statistics.items()
            }
            packed[f"synthetic {start + n}"] = pack(
                replace(first, statistics=statistics), coarse=True
            )
        with self._writing, self.store._contents.file.writing() as database:
            speakers = {who: {random.bytes(32): data} for who, data in packed.items()}
            rows.write(database, self.store._contents.model_in(database), speakers)
        return self._exact({who: unpack(data).voiceprint for who, data in packed.items()})

    def _exact(self, enrolled: dict) -> list[tuple[float, str]]:
        names, pairs = list(enrolled), Pairs.all(len(enrolled), len(self.queries))
        scores = sum(
            each.score(each.enroll(self._column(enrolled.values(), key)), self._probes[key], pairs)
            for key, each in self._scorers.items()
        ).reshape(len(names), -1)
        return [(scores[n, query], names[n]) for query, n in enumerate(scores.argmax(axis=0))]

    def _column(self, voiceprints, key: str) -> list:
        return [each.statistics[WIDEBAND].summaries[key] for each in voiceprints]


def milliseconds(times) -> str:
    return f"{1000 * np.median(times):.0f} ms"


def measured(filler: Filler, audio: list[Path]) -> dict[str, str]:
    store, queries = voxkin.Store(filler.store.path), filler.queries
    rankings = ([it.name for it in store.identify(each, top=SHORTLIST).ranking] for each in queries)
    recall = np.mean([best in it for it, (_, best) in zip(rankings, filler.best, strict=True)])
    whole = process("", "identify", audio[0], "--store", store.path, repeat=2)
    writer, enrolling, removing, verifying = voxkin.Store(store.path), [], [], []

    def write() -> None:
        for each in queries[:20]:
            enrolling.append(timed(partial(writer.enroll, "passing", each)))
            removing.append(timed(partial(writer.remove, "passing")))

    writer.speakers()
    (thread := threading.Thread(target=write)).start()
    while thread.is_alive():
        verifying.append(
            timed(partial(store.verify, "synthetic 999", queries[len(verifying) % 99]))
        )
    return {
        "The exact best match is among those ranked": f"{recall:.1%}",
        "`identify`, of a voiceprint": milliseconds(
            [timed(partial(store.identify, it)) for it in queries]
        ),
        "`identify`, of a 5 s WAV": milliseconds(
            [timed(partial(store.identify, it)) for it in audio]
        ),
        "The same as a whole process": f"{whole[1]}, {whole[2]}",
        "`enroll`, of a voiceprint": milliseconds(enrolling),
        "`remove`": milliseconds(removing),
        "The slowest `verify` during those": milliseconds(max(verifying)),
        "The file": f"{store.path.stat().st_size / 1e6:,.0f} MB",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("sizes", nargs="*", type=int, default=[1000, 100_000, 1_000_000])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        with voxkin.Run().started():
            bench = Bench(args.data.resolve(), voxkin.Model.load(), Path(scratch))
            filler = Filler(bench, Path(scratch, "large.db"))
        for size in args.sizes:
            with voxkin.Run().started():
                filler.fill(size)
            found = measured(filler, clips(args.data)[::8][:60])
            print_table(["Enrolled", f"{size:,}"], found.items())
