"""The whole product as users call it, on small and large inputs: wall time and peak memory.

python benchmarks/product.py DATA [PART ...]
"""

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr
from lists import print_table
from work import timed

import voxkin
from voxkin import parallel
from voxkin.data.trials import write_trials
from voxkin.store.packing import pack

WATCHED = """
import atexit, voxkin.cli
atexit.register(lambda: print(open("/proc/self/status").read()))
voxkin.cli.main()
"""


def process(name: str, *arguments, repeat: int = 1, **environment) -> list[str]:
    """Run a command with an empty cache. The peak is read from /proc, so this needs Linux."""
    runs = []
    for _ in range(repeat):
        with tempfile.TemporaryDirectory() as cache:
            started, chosen = (
                time.perf_counter(),
                os.environ | {"VOXKIN_CACHE": cache} | environment,
            )
            done = subprocess.run(
                [sys.executable, "-c", WATCHED, *map(str, arguments)],
                env=chosen,
                capture_output=True,
                text=True,
            )
            assert done.returncode in (0, 1, 3) and "Traceback" not in done.stderr, done.stderr  # noqa: PT018
            runs.append(
                (time.perf_counter() - started, int(done.stdout.split("VmHWM:")[1].split()[0]))
            )
    return [name, f"{min(runs)[0]:.2f} s", f"{min(runs)[1] / 1000:.0f} MB"]


def clips(data: Path) -> list[Path]:
    return sorted(data.glob("wide/short/*/*/test*.wav"))


def commands(data: Path, scratch: Path):
    (a, b), store = clips(data)[:2], ("--store", scratch / "speakers.db")
    yield process("`--help`", "--help", repeat=5)
    yield process("`compare`, two 5 s clips", "compare", a, b, repeat=5)
    yield process(
        "The same on its first run, compiling", "compare", a, b, NUMBA_CACHE_DIR=str(scratch)
    )
    yield process("`enroll`, 20 s", "enroll", "one", a.with_name("enroll.wav"), *store, repeat=3)
    yield process("`verify`, 5 s", "verify", "one", b, *store, repeat=3)


def intake(data: Path, scratch: Path):
    """From a file to a voiceprint of every band, on one core."""
    model, long = voxkin.Model.load(), sorted(data.glob("wide/long/*/*/enroll.wav"))[:10]
    samples = np.concatenate([soundfile.read(path, dtype="float32")[0] for path in long])[
        : 300 * 16000
    ]
    high = soxr.resample(samples, 16000, 48000) * 0.7
    made = {
        "stereo48k.wav": (np.stack([high, 0.8 * high], axis=1), 48000),
        "3s.wav": (samples[:48000], 16000),
    }
    made |= {"speech.flac": (samples, 16000), "speech.mp3": (high, 48000)}
    for name, content in made.items():
        soundfile.write(scratch / name, *content)
    cases = {
        "2 min WAVs": long,
        "5 s WAVs": clips(data)[:200],
        "30 s telephone WAVs": sorted(data.glob("phone/long/*/*/test0.wav")),
    }
    with parallel.running_on(parallel.Threads(1)):
        for name, paths in (cases | {name: [scratch / name] for name in made}).items():
            seconds = min(timed(lambda p=paths: list(map(model.voiceprint, p))) for _ in range(3))
            heard = sum(soundfile.info(path).duration for path in paths)
            yield [f"Voiceprints of {name}", f"{heard / seconds:,.0f}× real time", ""]


def long_files(data: Path, scratch: Path):
    speech = [
        soundfile.read(path, dtype="int16")[0] for path in data.glob("wide/long/*/*/enroll.wav")
    ]
    for minutes in 18, 180:
        soundfile.write(
            scratch / "long.wav", np.resize(np.concatenate(speech), minutes * 60 * 16000), 16000
        )
        yield process(
            f"`compare` with {minutes} minutes", "compare", clips(data)[0], scratch / "long.wav"
        )


def long_lists(data: Path, scratch: Path):
    random, key, scores = np.random.default_rng(0), scratch / "key.txt", scratch / "scores.txt"
    names = [f"{path}@0-{end}" for path in clips(data) for end in (3, 4, 5)]
    enroll, test = np.divmod(random.choice(len(names) ** 2, 10**6, replace=False), len(names))
    voxkin.write_scores(key, voxkin.Trials(names, names, enroll, test), np.zeros(10**6))
    key.write_text(key.read_text().replace("\t0\n", "\n"))
    yield process(f"`score`, a million trials of {len(names):,} clips", "score", key, "-o", scores)
    for count in 10**6, 10**7:
        names = [f"id{n // 50:05}/{n:06}.wav" for n in range(count // 100)]
        enroll, test = np.divmod(random.choice(len(names) ** 2, count, replace=False), len(names))
        labels, order = random.random(count) < 0.1, random.permutation(count)
        write_trials(key, voxkin.Trials(names, names, enroll, test, labels))
        shuffled = voxkin.Trials(names, names, enroll[order], test[order])
        voxkin.write_scores(scores, shuffled, random.normal(4 * labels[order] - 2, 2))
        yield process(f"`eval`, {count:,} trials in another order", "eval", scores, "--key", key)


def threads(data: Path, scratch: Path):
    """In one process, so without the second that starting takes."""
    band = data / "phone"
    for system in "vq-map", "gmm-map":
        times = {"Training": {1: [], 2: []}, "Scoring": {1: [], 2: []}}
        model = voxkin.train(band / "train.csv", system)
        jobs = (
            partial(voxkin.train, band / "train.csv", system),
            partial(voxkin.score, band / "long.txt", model),
        )
        for count in [1, 2] * 2:
            for job, taken in zip(jobs, times.values(), strict=True):
                with tempfile.TemporaryDirectory() as cache:
                    taken[count].append(
                        timed(partial(job, run=voxkin.Run(threads=count, cache=cache)))
                    )
        for name, taken in times.items():
            one, two = map(min, taken.values())
            yield [
                f"{name} `{system}` on two threads",
                f"{two:.2f} s, {one / two:.2f}× one thread",
                "",
            ]
    yield process(
        "`train --system gmm-map`, all frames of 10 h",
        "train",
        band / "train",
        "-o",
        scratch / "model",
        "--system",
        "gmm-map",
        "--set",
        "max_frames=0",
    )


def crowd(data: Path, scratch: Path):
    """One voiceprint under many names: ranking costs the same whatever they hold."""
    store = voxkin.Store(scratch / "crowd.db")
    voiceprint = pack(store.model.voiceprint(clips(data)[0], "enrollment"))
    with closing(sqlite3.connect(store.path)) as database, database:
        rows = ((f"speaker {n}", b"", 5, voiceprint) for n in range(100_000))
        database.executemany("INSERT INTO recordings VALUES (?, ?, ?, ?)", rows)
    loading, *ranking = (timed(partial(store.identify, clip)) for clip in clips(data)[:4])
    yield ["Loading 100,000 voiceprints", f"{loading:.0f} s", f"{len(voiceprint):,} bytes each"]
    yield ["Ranking them", f"{min(ranking):.2f} s", ""]


def paper_systems(data: Path, scratch: Path):
    band, model = data / "phone", scratch / "model"
    sizes = "--preset paper --set gmm.components=1536 --set cmllr.components=1536"
    sizes += " --set shortest_segment=11 --set longest_segment=11 --set cmllr.by_gender=false"
    for name, options in ("", ""), (" at the paper's sizes", sizes):
        yield process(
            f"`train --system cmllr-fusion`{name}",
            "train",
            band / "train.csv",
            "-o",
            model,
            "--system",
            "cmllr-fusion",
            *options.split(),
        )
        print(
            "<!-- impostors:",
            [
                len(s.scorer.comparer.impostors)
                for m in list(voxkin.Model.load(model).bands[0].members.values())[1:]
                for s in m.scorers.values()
            ],
            "-->",
        )
        yield process(
            "`score` of phone/long with it, both ways",
            "score",
            band / "long.txt",
            "--model",
            model,
            "-o",
            scratch / "scores",
        )


def scale(data: Path, scratch: Path):
    """100 hours: the 10 at ten speeds, each a new set of voices."""
    rows = ["path,speaker,session,gender"]
    for number, each in enumerate(voxkin.read_corpus(data / "phone/train.csv")):
        samples = soundfile.read(each.recording.path, dtype="int16")[0]
        for step in range(10):
            path = scratch / f"{number}-{step}.wav"
            soundfile.write(
                path, soxr.resample(samples, 8000 * (0.91 + step / 50), 8000, "LQ"), 8000
            )
            rows.append(f"{path},{each.speaker}-{step},{each.session},{each.gender}")
    (scratch / "train.csv").write_text("\n".join(rows))
    for name, options in (
        ("default", ["--set", "calibrate=false"]),
        ("gmm-map", ["--set", "max_frames=0"]),
    ):
        for hours, corpus in (10, data / "phone"), (100, scratch):
            yield process(
                f"`train` {name} {' '.join(options[1:])}, {hours} h",
                "train",
                corpus / "train.csv",
                "-o",
                scratch / "model",
                "--system",
                name,
                *options,
            )


PARTS = {
    each.__name__: each
    for each in (commands, intake, long_files, long_lists, threads, crowd, paper_systems, scale)
}


def rows(data: Path, parts: list[str]):
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            yield from PARTS[part](data, Path(scratch))


if __name__ == "__main__":
    print_table(
        ["Work", "Time", "Memory"], rows(Path(sys.argv[1]).resolve(), sys.argv[2:] or list(PARTS))
    )
