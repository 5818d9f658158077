"""Conversations, calls that share an agent, streams and grouping, on the development speakers.

    PYTHONPATH=recipes python benchmarks/calls.py DATA [PART ...]

The diarizer was tuned on other conversations of the same speakers.
"""

import argparse
import tempfile
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from conversations import RATE, conversation, development, some_voices, through, voice
from lists import print_table
from populations import POPULATIONS, SPEECH
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate
from sklearn.metrics import adjusted_rand_score

import voxkin
from voxkin import parallel
from voxkin.audio.augmentation import telephone_call
from voxkin.audio.reading import read_audio
from voxkin.audio.signal import Audio
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND

_KINDS = {"wideband": WIDEBAND, "telephone": TELEPHONE}
_PARTS = "confusion", "missed detection", "false alarm"


def annotation(turns) -> Annotation:
    found = Annotation()
    for start, end, person in turns:
        found[Segment(start, end)] = str(person)
    return found


def errors(pairs) -> dict[str, float]:
    """Each part's share of the reference's speech."""
    metric = DiarizationErrorRate(collar=0.25)
    for reference, found in pairs:
        heard = annotation((it.start, it.end, it.person) for it in found.turns)
        metric(reference, heard, uem=Timeline([Segment(0, 3600)]))
    return {part: metric[part] / metric["total"] for part in _PARTS}


def simulated(kind, genders: tuple[str, ...], seconds: float, seed: int):
    random = np.random.default_rng([seed, kind.rate, len(genders), 7])
    if len(set(genders)) == 1:
        voices = some_voices(len(genders), random, genders[0])
    else:
        voices = [some_voices(1, random, each)[0] for each in genders]
    audio, turns = conversation(voices, seconds, random)
    return through(audio, kind, random), annotation(turns)


def two_people(data: Path) -> None:
    def outcome(kind, genders, seed: int):
        audio, reference = simulated(kind, genders[seed % len(genders)], 60, seed)
        return reference, voxkin.diarize(audio), voxkin.diarize(audio, speakers=2)

    def row(band: str, name: str, genders) -> list[str]:
        found = list(parallel.each(partial(outcome, _KINDS[band], genders), range(40)))
        shares = (errors((it[0], it[n]) for it in found)["confusion"] for n in (1, 2))
        return [band, name, *(f"{each:.1%}" for each in shares)]

    pairs = {"a woman and a man": [("f", "m")], "one gender": [("f", "f"), ("m", "m")]}
    rows = (row(band, *pair) for band, pair in product(_KINDS, pairs.items()))
    print_table(["A minute of", "Two people", "Confusion", "Told that there are two"], rows)


def counts(data: Path) -> None:
    def found(kind, people: int, seed: int) -> int:
        seconds = 30 * people if people > 1 else (5, 10, 20, 40)[seed % 4]
        return voxkin.diarize(simulated(kind, ("",) * people, seconds, seed)[0]).people

    def row(band: str) -> list[str]:
        cells = [band]
        for people in range(1, 6):
            seeds = range(300 if people == 1 else 20)
            heard = np.array(list(parallel.each(partial(found, _KINDS[band], people), seeds)))
            cells.append(f"{np.mean(heard.clip(1) == people):.{int(people == 1)}%}")
        return cells

    print_table(["The right count, of", *map(str, range(1, 6))], map(row, _KINDS))
    sessions = sorted(SPEECH.glob("dev/*/*.opus"))
    split = sum(each.people > 1 for each in parallel.each(voxkin.diarize, sessions))
    print(f"\n{split} of the {len(sessions)} whole sessions are taken for several people.")


def meetings(data: Path) -> None:
    references = load_rttm(SPEECH / "meetings/reference.rttm")
    found = (
        (it, voxkin.diarize(SPEECH / f"meetings/{name}.opus")) for name, it in references.items()
    )
    shares = list(errors(found).values())
    print_table(["Error rate", *_PARTS], [[f"{each:.1%}" for each in (sum(shares), *shares)]])


def agents(data: Path) -> None:
    """Each call has a line of its own, and a customer's two calls are from different sessions."""
    people = [own for own in development().values() if len(own) > 1]
    staff = [own for own in people if len(own) > 2][:3]
    customers = [own for own in people if own not in staff][:24]

    def sound(utterance) -> np.ndarray:
        return voice(Path(utterance.recording.path))

    def call(number: int, session: int) -> tuple[Audio, Audio]:
        random = np.random.default_rng([number, session])
        agent = np.roll(sound(staff[number % 3][1 + session]), random.integers(10**6))
        audio, turns = conversation([agent, sound(customers[number][session])], 80, random)
        audio = telephone_call(audio, random)
        own = [audio.between(start, end).samples for start, end, who in turns if who]
        return audio, Audio(np.concatenate(own), audio.rate)

    numbers = range(len(customers))
    calls = [list(parallel.each(partial(call, session=each), numbers)) for each in (0, 1)]

    def row(name: str, side: int, leaving_out: bool, force: bool = False) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            store, enrolled = voxkin.Store(Path(folder, "calls.db")), []
            for n, own in enumerate(staff):
                alone = telephone_call(Audio(sound(own[0]), RATE), np.random.default_rng(n))
                store.enroll(f"agent {n}", alone, force=True)

            def choice(number: int) -> dict:
                whole = {"person": "all"} if force else {}
                return {"without": f"agent {number % 3}"} if leaving_out else whole

            for n in numbers:
                try:
                    store.enroll(str(n), calls[0][n][side], **choice(n))
                    enrolled.append(n)
                except voxkin.VoxkinError:
                    pass
            trials = [(a, b) for a in enrolled for b in numbers if a % 3 == b % 3]

            def accepted(trial) -> bool:
                return bool(
                    store.verify(str(trial[0]), calls[1][trial[1]][side], **choice(trial[1]))
                )

            passed = [
                it for it, ok in zip(trials, parallel.each(accepted, trials), strict=True) if ok
            ]
        rightly, others = sum(a == b for a, b in passed), len(numbers) * (len(numbers) // 3 - 1)
        return [name, len(enrolled), rightly, f"{len(passed) - rightly} of {others}"]

    rows = [
        row("Whole calls, taken as one voice", 0, False, force=True),
        row("Whole calls", 0, False),
        row("Whole calls, without the agent", 0, True),
        row("The customers' own channels", 1, False),
    ]
    header = [
        f"Of {len(customers)} customers",
        "Enrolled",
        "Accepted",
        "The agent's others accepted",
    ]
    print_table(header, rows)


def streams(data: Path) -> None:
    """Enrolments and callers are from different sessions, and impostors are of the same gender."""
    model = voxkin.Model.load()

    def outcome(band: str, claim: tuple) -> dict[str, tuple[bool, bool]]:
        def heard(utterance) -> Audio:
            session = Path(utterance.speaker, utterance.session, "enroll.wav")
            return read_audio(data / band / "long" / session)

        known, genuine, impostor = map(heard, claim)
        enrollment, rate, found = model.voiceprint(known), known.rate, {}
        cases = {"The speaker": [genuine.samples], "An impostor": [impostor.samples[: 30 * rate]]}
        for seconds in 3, 15:
            parts = genuine.samples[: seconds * rate], impostor.samples[: 20 * rate]
            cases[f"{seconds} s of the speaker, then an impostor"] = parts
        for name, parts in cases.items():
            stream, samples = (
                voxkin.Stream(model, enrollment, rate, keep_listening=True),
                np.concatenate(parts),
            )
            early = [
                bool(stream.feed(each)) for each in np.array_split(samples, len(samples) // rate)
            ]
            found[name] = (
                bool(stream.finish()) or any(early),
                bool(stream.decision),
                bool(stream.changed_at),
            )
        return found

    def has_audio(utterance) -> bool:
        return (data / "wide/long" / utterance.speaker / utterance.session / "enroll.wav").exists()

    people = [list(filter(has_audio, own)) for own in development().values()]
    people = sorted((own for own in people if len(own) > 1), key=lambda own: own[0].gender)
    claims = [
        (own[first], own[1 - first], other[0])
        for first in (0, 1)
        for own, other in zip(people, np.roll(np.array(people, object), 1 + first), strict=True)
        if own[0].gender == other[0].gender
    ]
    shares = defaultdict(list)
    for band in "wide", "phone":
        for found in parallel.each(partial(outcome, band), claims):
            for name, each in found.items():
                shares[band, name].append(each)
    rows = ([*key, *(f"{it:.0%}" for it in np.mean(own, axis=0))] for key, own in shares.items())
    header = ["Ever accepted", "Accepted at the end", "Ended by a change"]
    print_table(["Band", f"{len(claims)} streams of", *header], rows)


def grouping(data: Path) -> None:
    def row(name: str, paths: list[Path], depth: int) -> list[str]:
        found = voxkin.group(paths)
        truth, labels = zip(
            *((Path(it.recording.path).parts[depth], it.speaker) for it in found), strict=True
        )
        index = adjusted_rand_score(truth, labels)
        return [
            name,
            f"{len(found)} of {len(paths)}",
            len(set(truth)),
            len(set(labels)),
            f"{index:.2f}",
        ]

    sets = {
        f"{band}/long": (data.glob(f"{band}/long/*/*/test*.wav"), -3) for band in ("wide", "phone")
    }
    sets |= {it: (SPEECH.glob(f"populations/{it}/*/*.opus"), -2) for it in POPULATIONS}
    rows = (row(name, sorted(paths), depth) for name, (paths, depth) in sets.items())
    print_table(["Recordings", "Grouped", "Speakers", "Found", "Adjusted Rand index"], rows)


PARTS = {each.__name__: each for each in (two_people, counts, meetings, agents, streams, grouping)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*")
    args = parser.parse_args()
    with voxkin.Run().started():
        for part in args.parts or PARTS:
            PARTS[part](args.data.resolve())
