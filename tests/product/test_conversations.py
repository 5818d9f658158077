"""Who spoke when, and the right person's voice, on conversations of the synthetic clips."""

import base64
import hashlib
import hmac
import io
import json
import os
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import voxkin
from voxkin.backend.grouping import group_by_scores
from voxkin.errors import EnrollmentError, ModelError, SettingsError
from voxkin.kernels.markov import smooth

RATE = 16000
ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def speech(clips):
    return {name: soundfile.read(path, dtype="float32")[0] for name, path in clips.items()}


@pytest.fixture(scope="module")
def call(speech, tmp_path_factory):
    """Cori, John, Cori and John, in turns of three seconds."""
    halves = [
        speech[who][at * RATE : (at + 3) * RATE] for at in (0, 3) for who in ("cori-2", "john-2")
    ]
    soundfile.write(
        path := tmp_path_factory.mktemp("calls") / "a call.wav", np.concatenate(halves), RATE
    )
    return str(path)


@pytest.fixture
def store(tmp_path, clips):
    store = voxkin.Store(tmp_path / "speakers.db")
    for who in "john", "cori":
        store.enroll(who, clips[f"{who}-1"])
    return store


def person_at(found, seconds):
    return [next((it.person for it in found.turns if it.start <= t < it.end), 0) for t in seconds]


@given(st.integers(1, 6), st.integers(1, 3), st.integers(0, 99))
def test_smoothing_sums_over_every_path(steps, states, seed):
    random, expected = np.random.default_rng(seed), np.zeros((steps, states))
    likelihoods, stay, priors = (
        random.random((steps, states)),
        random.random(steps),
        random.dirichlet([1] * states),
    )
    for path in product(range(states), repeat=steps):
        moves = [
            stay[t] * (path[t] == path[t - 1]) + (1 - stay[t]) * priors[path[t]]
            for t in range(1, steps)
        ]
        expected[range(steps), path] += (
            priors[path[0]] * np.prod(moves) * likelihoods[range(steps), path].prod()
        )
    smooth(likelihoods, stay, priors, found := np.empty_like(expected), np.empty(states))
    assert found == pytest.approx(expected / expected.sum(axis=1, keepdims=True))


def test_turns_are_found_with_their_times(cli, call, store, tmp_path):
    found = voxkin.diarize(call)
    assert (found.people, person_at(found, [1.5, 4.5, 7.5, 10.5])) == (2, [1, 2, 1, 2])
    assert person_at(voxkin.diarize(f"{call}@3-", speakers=2), [1.5, 4.5, 7.5]) == [0, 1, 2]
    assert voxkin.diarize(call, speakers=1).people == 1
    assert voxkin.diarize((np.zeros(RATE), RATE)) == voxkin.Diarization([], 0)
    store.enroll("$\\frac{ a", store.voiceprint("cori"))
    store.remove("cori")
    options = "--store", store.path, "-o", tmp_path / "turns.rttm", "--plot", tmp_path / "turns.png"
    assert cli("diarize", call, *options)[:2] == (0, "")
    rows = [line.split() for line in (tmp_path / "turns.rttm").read_text().splitlines()]
    assert {(len(row), row[1], row[7]) for row in rows} == {
        (10, "a_call", "$\\frac{_a"),
        (10, "a_call", "john"),
    }
    assert [float(row[3]) for row in rows] == [each.start for each in found.turns]
    assert (tmp_path / "turns.png").read_bytes().startswith(b"\x89PNG")


def test_one_voice_stays_one(clips):
    assert {voxkin.diarize(each).people for each in clips.values()} == {1}


def test_a_long_call_keeps_its_people_from_piece_to_piece(shared):
    folders = sorted((shared / "speech/dev").glob("*/"))
    first, second = (
        soundfile.read(max(it.iterdir(), key=os.path.getsize), 100 * RATE)[0]
        for it in (folders[0], folders[3])
    )
    samples = np.concatenate([np.resize(first, 250 * RATE), second, first[: 30 * RATE]])
    found = voxkin.diarize((soxr.resample(samples, RATE, 8000), 8000))
    heard = [
        [it for it in person_at(found, range(*span)) if it]
        for span in ((0, 248), (252, 348), (352, 380))
    ]
    assert found.people == 2
    assert [np.mean(each) for each in heard] == pytest.approx([1, 2, 1], abs=0.03)


def test_a_second_voice_never_passes_silently(cli, call, clips, store):
    for result in (
        voxkin.compare(clips["john-1"], call),
        store.verify("john", call),
        store.identify(call),
    ):
        assert result.decision == "inconclusive"
        assert "holds 2 people (person 1 at " in result.reason
    assert len(voxkin.compare(call, call).enrollment_turns) >= 4
    with pytest.raises(EnrollmentError, match="person 2 at") as refusal:
        store.enroll("caller", call)
    assert refusal.value.code == "two_voices"
    code, out, _ = cli("compare", clips["john-1"], call)
    assert (code, "--person-b" in out) == (3, True)
    neither = voxkin.compare(clips["ljspeech-1"], call)
    assert (neither.decision, bool(neither.test_turns)) == ("reject", True)


def test_nor_through_a_pipe(call, clips):
    command = [sys.executable, "-m", "voxkin", "compare", clips["john-1"], "-"]
    done = subprocess.run(command, input=Path(call).read_bytes(), capture_output=True)
    assert (done.returncode, b"2 people" in done.stdout) == (3, True)


def test_a_person_can_be_chosen_or_left_out(cli, call, clips, store):
    assert [store.verify("john", call, person=n).decision for n in (1, 2)] == ["reject", "accept"]
    assert store.verify("john", call, without="cori")
    assert store.verify("john", clips["john-2"], without="cori")
    assert "leave out" in store.verify("cori", clips["cori-2"], without="cori").reason
    assert store.identify(call, without="john").speaker == "cori"
    assert store.verify("john", call, person="all").test_turns == []
    assert cli("compare", clips["john-1"], call, "--person-b", 2)[0] == 0
    assert cli("compare", call, clips["john-1"], "--without", clips["cori-1"])[0] == 0
    assert cli("enroll", "caller", call, "--without", "cori", "--store", store.path)[0] == 0
    assert store.verify("caller", clips["cori-1"]).decision == "reject"
    for choice in (
        {"person": 0},
        {"person": 9},
        {"person": "both"},
        {"person": 1, "without": "cori"},
    ):
        with pytest.raises(SettingsError):
            store.verify("john", call, **choice)


def test_each_person_in_a_call_is_identified(cli, call, store):
    code, out, _ = cli("identify", call, "--each", "--store", store.path, "--json")
    assert (code, [each["speaker"] for each in json.loads(out)]) == (0, ["cori", "john"])


def test_a_model_without_a_diarizer_borrows_one(call, clips):
    old = ROOT / "tests/product/formats/model-1.voxkin"
    assert voxkin.compare(clips["john-1"], call, model=old).test_turns


def test_a_stream_waits_through_a_long_silence(store, speech):
    stream, hiss = store.stream("john", RATE), np.random.default_rng(0).normal(0, 1e-3, 200 * RATE)
    assert not stream.feed(hiss)
    assert not stream.finished
    assert stream.feed(speech["john-2"])
    assert stream.finish()
    assert stream.seconds == pytest.approx(200 + len(speech["john-2"]) / RATE)


@pytest.mark.parametrize("repeats", [1, 11])
def test_a_stream_says_when_the_voice_changes(store, speech, repeats):
    stream, genuine = (
        store.stream("john", RATE, keep_listening=True),
        np.tile(speech["john-2"], repeats),
    )
    assert stream.feed(genuine)
    assert (stream.finished, stream.changed_at) == (False, None)
    result = stream.feed(np.tile(speech["cori-2"], 2))
    assert (result.decision, stream.finished, "changed" in result.reason) == (
        "inconclusive",
        True,
        True,
    )
    assert stream.changed_at == pytest.approx(len(genuine) / RATE, abs=2)


def test_streams_enrol_and_screen(store, speech):
    enrolling = store.enroll_stream("lj", RATE)
    assert enrolling.feed(speech["ljspeech-1"]) is None
    assert enrolling.finish().name == "lj"
    screening = store.identify_stream(RATE)
    assert screening.decision.decision == "inconclusive"
    assert screening.feed(speech["ljspeech-2"]).speaker == "lj"
    assert screening.finish() == store.identify((speech["ljspeech-2"], RATE))
    with pytest.raises(EnrollmentError, match="no speech"):
        store.enroll_stream("nobody", RATE).finish()


@given(st.lists(st.integers(0, 5), min_size=1, max_size=7), st.integers(0, 99))
def test_clear_groups_are_found_and_numbered_as_they_come(people, seed):
    noise = np.random.default_rng(seed).uniform(0, 0.5, (len(people),) * 2)
    scores = 9 * np.equal.outer(people, people) + noise + noise.T
    numbers = {who: n for n, who in enumerate(dict.fromkeys(people))}
    assert group_by_scores(scores).tolist() == [numbers[who] for who in people]


def test_grouping_writes_a_manifest_that_other_commands_take(
    cli, clips, call, tmp_path, small_model
):
    (folder := tmp_path / "heap/deeper").mkdir(parents=True)
    for path in *clips.values(), call:
        shutil.copy(path, folder)
    code, _, notes = cli("group", folder.parent, "-o", manifest := tmp_path / "people.csv")
    assert (code, "a call.wav holds 2 people" in notes) == (0, True)
    labels = [each.speaker for each in voxkin.read_corpus(manifest)]
    assert labels == [f"speaker-{n}" for n in (1, 1, 2, 2, 3, 3)]
    assert cli("enroll", "--corpus", manifest, "--store", tmp_path / "speakers.db")[0] == 0
    assert len({each.speaker for each in voxkin.group(manifest, speakers=2)}) == 2
    with pytest.raises(ModelError, match="cosines"):
        voxkin.group(manifest, small_model)


def twilio_messages(speaker, inbound, outbound):
    """As Twilio's documentation of Media Streams lays them out."""
    form = {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}
    start = {"callSid": "CA1", "streamSid": "MZ1", "tracks": ["inbound", "outbound"]}
    yield {"event": "connected", "protocol": "Call", "version": "1.0.0"}
    yield {
        "event": "start",
        "start": start | {"mediaFormat": form, "customParameters": {"speaker": speaker}},
    }
    tracks = {}
    for name, samples in ("inbound", inbound), ("outbound", outbound):
        narrow = soxr.resample(samples, RATE, 8000)
        soundfile.write(file := io.BytesIO(), narrow, 8000, "ULAW", format="RAW")
        tracks[name] = file.getvalue()
    for at in range(0, len(tracks["inbound"]), 160):
        for name, coded in tracks.items():
            media = {"track": name, "timestamp": str(at // 8)}
            yield {
                "event": "media",
                "media": media | {"payload": base64.b64encode(coded[at : at + 160]).decode()},
            }
    yield {"event": "stop", "stop": {"callSid": "CA1"}}


def test_the_twilio_bridge(store, speech):
    url, token = "wss://example.com/voice", "an auth token"
    store.enroll("by phone", (soxr.resample(speech["cori-1"], RATE, 8000), 8000))
    command = [sys.executable, ROOT / "examples/twilio_bridge.py", store.path, url, "--port", "0"]
    environment = os.environ | {"TWILIO_AUTH_TOKEN": token}
    signature = base64.b64encode(hmac.new(token.encode(), url.encode(), hashlib.sha1).digest())
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as bridge:
        try:
            address = f"ws://127.0.0.1:{bridge.stdout.readline().split()[-1]}/voice"
            with pytest.raises(InvalidStatus, match="403"):
                connect(address, proxy=None)
            for caller, expected in ("cori-2", "accept"), ("john-2", "reject"):
                headers = {"X-Twilio-Signature": signature.decode()}
                with connect(address, proxy=None, additional_headers=headers) as socket:
                    for message in twilio_messages(
                        "by phone", np.tile(speech[caller], 2), speech["ljspeech-1"]
                    ):
                        socket.send(json.dumps(message))
                    final = next(it for it in map(json.loads, bridge.stdout) if it["final"])
                assert (final["call"], final["decision"]) == ("CA1", expected)
        finally:
            bridge.kill()
