"""The whole product as users call it, on small and large inputs: wall time and peak memory.

python benchmarks/product.py DATA [PART ...]
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
import soundfile
import soxr
from lists import print_table
from starlette.testclient import TestClient
from work import timed

import voxkin
from voxkin import parallel
from voxkin.data.trials import write_trials
from voxkin.frontend.inputs import WIDEBAND
from voxkin.service.app import create_app

WATCHED = """
import atexit, voxkin.cli
atexit.register(lambda: print(open("/proc/self/status").read()))
voxkin.cli.main()
"""

SHERPA = """
import sys, numpy, sherpa_onnx, soundfile
network, *paths = sys.argv[1:]
settings = sherpa_onnx.SpeakerEmbeddingExtractorConfig(network, num_threads=2)
extractor, vectors = sherpa_onnx.SpeakerEmbeddingExtractor(settings), []
for path in paths:
    samples, rate = soundfile.read(path, dtype="float32")
    (stream := extractor.create_stream()).accept_waveform(rate, samples)
    stream.input_finished()
    vectors.append(extractor.compute(stream))
print(numpy.dot(*vectors) / numpy.linalg.norm(vectors, axis=1).prod())
"""


def process(name: str, *arguments, repeat: int = 1, **environment) -> list[str]:
    """Run a command with an empty cache. The peak is read from /proc, so this needs Linux."""
    command, runs = [sys.executable, "-c", WATCHED, *map(str, arguments)], []
    for _ in range(repeat):
        with tempfile.TemporaryDirectory() as cache:
            chosen = os.environ | {"VOXKIN_CACHE": cache} | environment
            started = time.perf_counter()
            done = subprocess.run(command, env=chosen, capture_output=True, text=True)
            seconds = time.perf_counter() - started
        if done.returncode not in (0, 1, 3) or "Traceback" in done.stderr:
            raise RuntimeError(done.stderr)
        runs.append((seconds, int(done.stdout.split("VmHWM:")[1].split()[0])))
    return [name, f"{min(runs)[0]:.2f} s", f"{min(runs)[1] / 1000:.0f} MB"]


def training(name: str, corpus: Path, scratch: Path, system: str, *changes: str) -> list[str]:
    options = [each if each.startswith("--") else f"--set={each}" for each in changes]
    return process(name, "train", corpus, "-o", scratch / "model", "--system", system, *options)


def clips(data: Path) -> list[Path]:
    return sorted(data.glob("wide/short/*/*/test*.wav"))


def commands(data: Path, scratch: Path):
    (a, b), store = clips(data)[:2], ("--store", scratch / "speakers.db")
    yield process("`--help`", "--help", repeat=5)
    yield process("`compare`, two 5 s clips", "compare", a, b, repeat=5)
    yield process(
        "The same on its first run, compiling", "compare", a, b, NUMBA_CACHE_DIR=str(scratch)
    )
    if network := os.environ.get("PEER_NETWORK"):
        peer = partial(subprocess.check_output, [sys.executable, "-c", SHERPA, network, a, b])
        yield [
            "sherpa-onnx with CAM++, the same",
            f"{min(timed(peer) for _ in range(5)):.2f} s",
            "",
        ]
        cached = {"repeat": 3, "VOXKIN_CACHE": str(scratch / "cache")}
        yield process(
            "`--model campplus`", "compare", a, b, f"--model=campplus={network}", **cached
        )
    yield process("`compare --report`", "compare", a, b, "--report", scratch / "a.html", repeat=3)
    yield process("`enroll`, 20 s", "enroll", "one", a.with_name("enroll.wav"), *store, repeat=3)
    yield process("`verify`, 5 s", "verify", "one", b, *store, repeat=3)


def intake(data: Path, scratch: Path):
    """From a file to a voiceprint of every band, on one core."""
    model, long = voxkin.Model.load(), sorted(data.glob("wide/long/*/*/enroll.wav"))[:10]
    samples = np.concatenate([soundfile.read(path, 30 * 16000)[0] for path in long])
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
        for name in "2 min WAVs", "5 s WAVs":
            paths = cases[name][: 2 if name == "2 min WAVs" else 40]
            heard = sum(soundfile.info(it).duration for it in paths)
            jobs = {"One band": partial(model.voiceprint, against=[WIDEBAND])} | _peer()
            for who, job in jobs.items():
                seconds = min(timed(lambda j=job, p=paths: list(map(j, p))) for _ in range(2))
                yield [f"{who}, {name}", f"{heard / seconds:,.0f}× real time", ""]


def _peer() -> dict:
    """The ONNX file of CAM++ that $PEER_NETWORK names, from audio to embedding."""
    if not (path := os.environ.get("PEER_NETWORK")):
        return {}
    return {"CAM++": partial(voxkin.embed, model=voxkin.Model.load(path))}


def notebooks(data: Path, scratch: Path):
    """Arrays in one process, at a usual size and at ten times that."""
    random, run = np.random.default_rng(0), voxkin.Run(cache=scratch / "cache")
    audio = [soundfile.read(each, dtype="float32") for each in clips(data)[:600]]

    def row(name: str, function, *arguments, **options) -> list[str]:
        return [name, f"{timed(partial(function, *arguments, **options)):.2f} s", ""]

    voxkin.embed(audio[:2])
    for count in 60, 600:
        yield row(f"`embed`, {count} clips", voxkin.embed, audio[:count])
        yield row(f"`score_all`, {count} clips", voxkin.score_all, audio[:count])
    for count in 2000, 20_000:
        speakers = np.arange(count) // 10
        rows = random.normal(size=(count, 192))[speakers] + random.normal(size=(count, 192))
        train = partial(voxkin.train, rows, labels=speakers, run=run)
        yield row(f"`train`, {count:,} embeddings", train)
        some = rows[: count // 5]
        yield row(f"`score_all`, {len(some):,} embeddings", voxkin.score_all, some, model=train())
    for count in 10**5, 10**6:
        labels = np.arange(count) % 20 == 0
        systems = list(random.normal(size=(3, count)) + 3 * labels)
        yield row(f"`compare_systems`, 3 × {count:,}", voxkin.compare_systems, systems, labels)


def uploads(data: Path, scratch: Path):
    """What the page asks of the service for each clip."""
    paths = sorted(data.glob("wide/long/*/*/enroll.wav"))
    speech = np.concatenate([soundfile.read(each, dtype="int16")[0] for each in paths[:2]])
    with TestClient(create_app(scratch / "page.db", "a long token")) as http:
        for seconds in 10, 180, 1800:
            soundfile.write(
                file := io.BytesIO(), np.resize(speech, seconds * 16000), 16000, format="WAV"
            )
            sent = {
                "files": {"audio": file.getvalue()},
                "headers": {"Authorization": "Bearer a long token"},
            }
            for route in "overview", "listen":
                took = timed(lambda r=route, s=sent: http.post(f"/v1/{r}", **s).raise_for_status())
                yield [f"`/v1/{route}`, {seconds} s", f"{took:.2f} s", ""]


def long_files(data: Path, scratch: Path):
    paths, long = sorted(data.glob("wide/long/*/*/enroll.wav")), scratch / "long.wav"
    speech = np.concatenate([soundfile.read(path, dtype="int16")[0] for path in paths])
    for minutes in 18, 180:
        soundfile.write(long, np.resize(speech, minutes * 60 * 16000), 16000)
        yield process(f"`compare` with {minutes} minutes", "compare", clips(data)[0], long)


def conversations(data: Path, scratch: Path):
    """Three hours of two people's turns, and 10,000 excerpts of the development clips."""
    model, paths = voxkin.Model.load(), sorted(data.glob("wide/long/*/*/enroll.wav"))
    voices = (soundfile.read(it, 55 * 16000, dtype="int16")[0] for it in (paths[0], paths[-1]))
    talk = np.hstack([each.reshape(-1, 5 * 16000) for each in voices]).ravel()
    with parallel.running_on(parallel.Threads(1)):
        seconds = min(timed(partial(voxkin.diarize, (talk, 16000))) for _ in range(3))
        yield [
            "Diarizing two minutes, on one core",
            f"{len(talk) / 16000 / seconds:.0f}× real time",
            "",
        ]
        for name, some in (
            ("5 s", clips(data)[::20]),
            ("30 s", sorted(data.glob("wide/long/*/*/test0.wav"))[:40]),
        ):

            def comparing(person, some=some) -> float:
                pairs = batched(some[: len(some) // 2 * 2], 2, strict=True)
                return timed(lambda: [model.compare(*it, people=(person, person)) for it in pairs])

            checked, plain = np.min([(comparing(None), comparing("all")) for _ in range(3)], axis=0)
            yield [
                f"The check for a second voice, in `compare` of {name}",
                f"{checked / plain - 1:+.0%}",
                "",
            ]
    soundfile.write(long := scratch / "long.wav", np.resize(talk, 180 * 60 * 16000), 16000)
    yield process("`diarize`, 180 minutes", "diarize", long, "-o", scratch / "turns.rttm")
    names = [f"{path}@{n / 10}-{3 + n / 20}" for n in range(13) for path in clips(data)][:10_000]
    (listed := scratch / "list.csv").write_text("\n".join(["path", *names]))
    yield process(
        f"`group`, {len(names):,} clips of 3 s", "group", listed, "-o", scratch / "out.csv"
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

    def cold(job, count: int) -> float:
        with tempfile.TemporaryDirectory() as cache:
            return timed(partial(job, run=voxkin.Run(threads=count, cache=cache)))

    corpus, trials = data / "phone/train.csv", data / "phone/long.txt"
    for system in "vq-map", "gmm-map":
        train = partial(voxkin.train, corpus, system)
        for name, job in ("Training", train), ("Scoring", partial(voxkin.score, trials, train())):
            one, two = np.min([(cold(job, 1), cold(job, 2)) for _ in range(2)], axis=0)
            yield [f"{name} `{system}`", f"{two:.2f} s, {one / two:.2f}× one thread", ""]


def paper_systems(data: Path, scratch: Path):
    corpus, model = data / "phone/train.csv", scratch / "model"
    scoring = "score", data / "phone/long.txt", "--model", model, "-o", scratch / "scores"
    sizes = ["--preset=paper", "gmm.components=1536", "cmllr.components=1536"]
    sizes += ["shortest_segment=9", "longest_segment=9", "max_segments=3198"]
    for name, changes in ("", []), (" at the paper's sizes", sizes):
        yield training(f"`train` `cmllr-fusion`{name}", corpus, scratch, "cmllr-fusion", *changes)
        scorers = voxkin.Model.load(model).bands[0].subsystems["cmllr"].scorers.values()
        impostors = sum(len(each.scorer.comparer.impostors) for each in scorers)
        yield process(f"`score` phone/long both ways, with {impostors:,} impostors", *scoring)


def scale(data: Path, scratch: Path):
    """100 hours: the 10 at ten speeds, each a new set of voices."""
    rows = ["path,speaker,session,gender"]
    for number, each in enumerate(voxkin.read_corpus(data / "phone/train.csv")):
        samples = soundfile.read(each.recording.path, dtype="int16")[0]
        for step in range(10):
            path, speed = scratch / f"{number}-{step}.wav", 0.91 + step / 50
            soundfile.write(path, soxr.resample(samples, 8000 * speed, 8000, "LQ"), 8000)
            rows.append(f"{path},{each.speaker}-{step},{each.session},{each.gender}")
    (scratch / "train.csv").write_text("\n".join(rows))
    for system, change in ("gmm-map", "max_frames=0"), ("default", "calibrate=false"):
        for hours, folder in (10, data / "phone"), (100, scratch):
            name = f"`train` `{system}`, `{change}`, {hours} h"
            yield training(name, folder / "train.csv", scratch, system, change)


PARTS = {
    each.__name__: each
    for each in (
        commands,
        intake,
        notebooks,
        uploads,
        long_files,
        conversations,
        long_lists,
        threads,
        paper_systems,
        scale,
    )
}


def rows(data: Path, parts: list[str]):
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            yield from PARTS[part](data, Path(scratch))


if __name__ == "__main__":
    wanted = sys.argv[2:] or list(PARTS)
    print_table(["Work", "Time", "Memory"], rows(Path(sys.argv[1]).resolve(), wanted))
