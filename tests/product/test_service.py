"""The service as `voxkin serve` starts it, on loopback."""

import asyncio
import io
import json
import re
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import httpx
import numpy as np
import pytest
import soundfile
import soxr
from serving import HOSTILE, serving
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import voxkin
from voxkin.service.app import create_app
from voxkin.service.limits import Limits


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    limits = "--max-megabytes=5", "--max-seconds=30", "--max-attempts=6", "--max-concurrency=4"
    with serving(tmp_path_factory.mktemp("service"), *limits) as running:
        yield running


@pytest.fixture(scope="module")
def upload(clips):
    return lambda *names: [("audio", ("clip", Path(clips[name]).read_bytes())) for name in names]


def enroll(service, upload, name, clip="john-1"):
    return service.http.post(f"/v1/speakers/{quote(name, '')}/recordings", files=upload(clip))


def stream(service, **options):
    return connect(service.url.replace("http", "ws") + "/v1/stream", proxy=None, **options)


def test_the_life_of_a_speaker(service, upload, clips):
    http, path = service.http, f"/v1/speakers/{quote(HOSTILE, '')}"
    assert service.url.startswith("http://127.0.0.1:")
    assert enroll(service, upload, HOSTILE, "cori-1").json()["name"] == HOSTILE
    assert HOSTILE in [each["name"] for each in http.get("/v1/speakers").json()]
    verified = http.post(f"{path}/verify", files=upload("cori-2")).json()
    assert verified["llr"] == pytest.approx(
        voxkin.compare(clips["cori-1"], clips["cori-2"]).llr, abs=0.3
    )
    assert http.post("/v1/identify", files=upload("cori-2")).json()["speaker"] == HOSTILE
    pair = {side: file for side, (_, file) in zip("ab", upload("john-1", "cori-1"), strict=True)}
    assert http.post("/v1/compare", files=pair).json()["decision"] == "reject"
    assert [http.delete(path).status_code for _ in range(2)] == [204, 404]
    metrics = http.get("/v1/metrics").text
    assert 'route="verify",status="200"' in metrics
    assert "onerror" not in metrics


def test_everything_about_speakers_needs_the_token(service):
    with httpx.Client(base_url=service.url, trust_env=False) as anybody:
        paths = anybody.get("/openapi.json").json()["paths"]
        assert anybody.get("/v1/health").status_code == 200
        calls = [(method, path) for path in paths.keys() - {"/v1/health"} for method in paths[path]]
        assert len(calls) == 13
        for method, path in [*calls, ("get", "/v1/metrics")]:
            for headers in {}, {"Authorization": "Bearer wrong"}:
                answer = anybody.request(
                    method, path, headers=headers, params={"token": service.token}
                )
                assert answer.status_code == 401
    with pytest.raises(InvalidStatus, match="401"):
        stream(service, subprotocols=["bearer", "wrong"])


def test_limits_and_bad_input(service, upload, clips):
    http, long = service.http, io.BytesIO()
    soundfile.write(long, np.zeros(31 * 8000), 8000, format="FLAC")
    multipart = {"Content-Type": "multipart/form-data; boundary=b"}
    start = b'--b\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n'
    for status, request in [
        (413, {"files": {"audio": bytes(5_000_001)}}),
        (413, {"content": iter([start, bytes(5_000_001)]), "headers": multipart}),
        (413, {"files": {"audio": long.getvalue()}}),
        (422, {"files": {"audio": b"not audio"}}),
        (422, {"data": {"audio": clips["john-1"]}}),  # a path is not an upload
        (422, {"files": upload("john-1"), "params": {"false_accept_rate": 2}}),
    ]:
        assert http.post("/v1/identify", **request).status_code == status
    enroll(service, upload, "tried")
    answers = [
        http.post(f"/v1/speakers/{'%20' * n}tried/verify", files=upload("cori-1")) for n in range(7)
    ]
    assert [each.status_code for each in answers] == [200] * 6 + [429]
    assert int(answers[-1].headers["Retry-After"]) > 0
    http.delete("/v1/speakers/tried")


def test_every_verdict_on_a_speaker_is_an_attempt(service, upload):
    http = service.http
    assert [enroll(service, upload, "probed").status_code for _ in range(7)] == [200] * 7
    refused = [enroll(service, upload, "pro\u200bbed" + " " * n, "cori-1") for n in range(4)]
    assert {each.json()["code"] for each in refused} == {"other_voice"}
    assert not re.search(r"\d", refused[0].json()["detail"])
    answers = [http.post("/v1/identify", files=upload("john-2")) for _ in range(3)]
    assert [each.status_code for each in answers] == [200, 200, 429]
    assert enroll(service, upload, "probed", "cori-1").json()["code"] == "too_many_attempts"
    enroll(service, upload, "bystander", "cori-1")
    ranking = http.post("/v1/identify", files=upload("cori-2")).json()["ranking"]
    assert [each["name"] for each in ranking] == ["bystander"]
    for name in "probed", "bystander":
        http.delete(f"/v1/speakers/{name}")


def test_parts_of_an_upload(service, clips, tmp_path):
    john, cori = (soundfile.read(clips[name])[0][:96000] for name in ("john-1", "cori-1"))
    call, pause = tmp_path / "call.wav", np.zeros(96000)
    soundfile.write(call, np.stack([np.r_[john, pause], np.r_[pause, cori]], axis=1), 16000)
    files = {"a": call.read_bytes(), "b": Path(clips["cori-2"]).read_bytes()}

    def compare(**parameters):
        return service.http.post("/v1/compare", files=files, params=parameters).json()

    refusal = compare()
    assert refusal["code"] == "two_channels"
    assert "?channel=" in refusal["detail"]
    assert "--" not in refusal["detail"]
    assert compare(channel="B") == compare(channel=2) == compare(a_channel="right")
    expected = voxkin.compare(f"{call}:B@7-11", f"{clips['cori-2']}@1-5").llr
    assert compare(channel="b", start=1, end=5, a_start=7, a_end=11)["llr"] == pytest.approx(
        expected
    )
    for parameters in {"channel": "C"}, {"start": 5, "end": 2}, {"start": "nan"}:
        assert compare(**parameters)["code"] == "bad_parameter"


def test_a_headerless_upload_goes_by_its_name(service, clips):
    samples = soxr.resample(soundfile.read(clips["john-1"])[0] * 0.8, 16000, 8000)
    soundfile.write(raw := io.BytesIO(), samples, 8000, "ULAW", format="RAW")
    heard = service.http.post("/v1/speech", files={"audio": ("call.ul", raw.getvalue())})
    assert heard.json()["seconds"] > 4


def test_uploads_stay_off_the_disk(tmp_path, monkeypatch):
    rolled = []
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda file: rolled.append(file))
    transport = httpx.ASGITransport(create_app(tmp_path / "speakers.db", "a long token"))

    async def post():
        async with httpx.AsyncClient(transport=transport, base_url="http://voxkin") as http:
            headers = {"Authorization": "Bearer a long token"}
            return await http.post("/v1/speech", files={"audio": bytes(9 << 20)}, headers=headers)

    with ThreadPoolExecutor(1) as pool:  # the browser's test may leave a loop in this thread
        assert pool.submit(asyncio.run, post()).result().json()["code"] == "bad_audio"
    assert rolled == []


IMPATIENT = """
import sys
from voxkin.service import app, limits
app.logging.basicConfig(level="INFO")
service = app.create_app(sys.argv[1], "a long token", limits=limits.Limits(idle_seconds=1))
app.serve(service, "127.0.0.1", 0)
"""


def test_a_half_sent_header_is_not_waited_for(tmp_path):
    command = [sys.executable, "-c", IMPATIENT, tmp_path / "speakers.db"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(int(line.split(":")[-1]) for line in process.stderr if "Listening" in line)
            half = b"GET /v1/health HTTP/1.1\r\nHost: x\r\n"
            connections = [socket.create_connection(("127.0.0.1", port), 30) for _ in range(3)]
            for connection, sent in zip(
                connections, [b"", half, half + b"\r\n" + half], strict=True
            ):
                connection.sendall(sent)
            for connection in connections:
                with connection, connection.makefile("rb") as answer:
                    assert b"408 Request Timeout" in answer.read()
        finally:
            process.kill()


def test_a_busy_service_says_so(service):
    head = f"POST /v1/identify HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {service.token}\r\n"
    head += "Content-Type: multipart/form-data; boundary=b\r\n"
    head += "Content-Length: 99\r\nExpect: 100-continue\r\n\r\n"
    held = [
        socket.create_connection(("127.0.0.1", httpx.URL(service.url).port), 10) for _ in range(4)
    ]
    for connection in held:
        connection.sendall(head.encode())
        assert b"100 Continue" in connection.recv(99)
    assert service.http.get("/v1/speakers").status_code == 503
    for connection in held:
        connection.close()
    assert 200 in (service.http.get("/v1/speakers").status_code for _ in range(200))


@pytest.mark.parametrize(
    ("encoding", "subtype", "rate"),
    [("pcm16", "PCM_16", 16000), ("ulaw", "ULAW", 8000), ("alaw", "ALAW", 8000)],
)
def test_streaming_ends_as_the_upload_does(service, upload, clips, encoding, subtype, rate):
    enroll(service, upload, encoding)
    samples, raw, wav = (
        soxr.resample(soundfile.read(clips["john-2"])[0] * 0.8, 16000, rate),
        io.BytesIO(),
        io.BytesIO(),
    )
    soundfile.write(raw, samples, rate, subtype, "LITTLE", "RAW")
    soundfile.write(wav, samples, rate, subtype, format="WAV")
    with stream(service, additional_headers=service.headers) as live:
        live.send(json.dumps({"speaker": encoding, "rate": rate, "encoding": encoding}))
        for start in range(0, raw.tell(), 3333):
            live.send(raw.getvalue()[start : start + 3333])
        live.send("end")
        *looks, last = map(json.loads, live)
    batch = service.http.post(
        f"/v1/speakers/{encoding}/verify", files={"audio": wav.getvalue()}
    ).json()
    assert {look["final"] for look in looks} == {False}
    assert last == batch | {"changed_at": None, "final": True}
    assert last["llr"] > 3
    service.http.delete(f"/v1/speakers/{encoding}")


def test_a_stream_ends_with_its_speaker(service, upload, clips):
    enroll(service, upload, "leaving")
    samples = soundfile.read(clips["john-2"], dtype="int16")[0]
    with stream(service, additional_headers=service.headers) as live:
        live.send(json.dumps({"speaker": "leaving", "rate": 16000}))
        live.send(samples.tobytes())
        assert json.loads(live.recv())["decision"] == "accept"
        service.http.delete("/v1/speakers/leaving")
        live.send(bytes(320))
        (last,) = map(json.loads, live)
    assert (last["decision"], last["final"]) == ("inconclusive", True)


def test_streams_enrol_and_screen(service, clips):
    def talk(clip, **opening):
        with stream(service, additional_headers=service.headers) as live:
            live.send(json.dumps({"rate": 16000, **opening}))
            live.send(soundfile.read(clips[clip], dtype="int16")[0].tobytes())
            live.send("end")
            while (last := json.loads(live.recv())).get("final") is False:
                earlier.append(last)
            return last

    earlier = []
    enrolled = talk("ljspeech-1", task="enroll", speaker="live")
    assert earlier[0]["speech_seconds"] > 3
    assert (enrolled["name"], enrolled["final"]) == ("live", True)
    assert talk("ljspeech-2", task="identify")["speaker"] == "live"
    assert talk("john-2", task="enroll", speaker="live")["code"] == "other_voice"
    service.http.delete("/v1/speakers/live")


def test_a_conversation(service, upload, clips):
    samples = np.concatenate([soundfile.read(clips[name])[0] for name in ("cori-2", "ljspeech-2")])
    soundfile.write(file := io.BytesIO(), samples, 16000, format="WAV")
    enroll(service, upload, "agent", "cori-1")
    enroll(service, upload, "customer", "ljspeech-1")

    def post(path, **parameters):
        return service.http.post(path, files={"audio": file.getvalue()}, params=parameters).json()

    assert (post("/v1/diarize")["people"], post("/v1/diarize", speakers=1)["people"]) == (2, 1)
    assert post("/v1/diarize", names=True)["names"] == {"1": "agent", "2": "customer"}
    assert [each["speaker"] for each in post("/v1/identify/each")] == ["agent", "customer"]
    choices = {}, {"person": 2}, {"without": "agent"}
    answers = [post("/v1/speakers/customer/verify", **each)["decision"] for each in choices]
    assert answers == ["inconclusive", "accept", "accept"]
    assert "?person=" in post("/v1/speakers/both/recordings")["detail"]
    assert post("/v1/identify", person="first")["code"] == "bad_parameter"
    for name in "agent", "customer":
        service.http.delete(f"/v1/speakers/{name}")


def test_uploads_share_a_budget_of_memory(tmp_path, monkeypatch):
    async def stalled(resume):
        yield form[:-9]
        arrived.set()
        await resume.wait()
        yield form[-9:]

    async def sent(http, content):
        headers = {
            "Authorization": "Bearer a long token",
            "Content-Type": "multipart/form-data; boundary=b",
        }
        return (await http.post("/v1/speech", content=content, headers=headers)).status_code

    start = b'--b\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n'
    form, arrived = start + bytes(1000) + b"\r\n--b--\r\n", asyncio.Event()
    monkeypatch.setattr(Limits, "held_bytes", 1500)
    transport = httpx.ASGITransport(create_app(tmp_path / "speakers.db", "a long token"))

    async def post():
        async with httpx.AsyncClient(transport=transport, base_url="http://voxkin") as http:
            first = asyncio.create_task(sent(http, stalled(resume := asyncio.Event())))
            await arrived.wait()
            second = await sent(http, form)
            resume.set()
            return [await first, second, await sent(http, form)]

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(asyncio.run, post()).result() == [422, 503, 422]


@pytest.mark.parametrize(
    ("opening", "status"),
    [("{", 422), ('{"rate": 8000}', 422), ('{"speaker": "nobody", "rate": 8000}', 404)],
)
def test_a_bad_stream_is_told_why(service, opening, status):
    with stream(service, subprotocols=["bearer", service.token]) as live:
        live.send(opening)
        assert json.loads(live.recv())["status"] == status


def test_no_acknowledged_enrolment_dies_with_the_server(tmp_path, upload):
    acknowledged = []
    with serving(tmp_path) as service:

        def attempt(n):
            try:
                enroll(service, upload, f"speaker {n}").raise_for_status()
            except httpx.TransportError:
                return
            acknowledged.append(f"speaker {n}")
            if len(acknowledged) >= 12:
                service.process.kill()

        with ThreadPoolExecutor(6) as pool:
            list(pool.map(attempt, range(40)))
        assert service.process.stdout.read() == ""  # so no token, name or audio was logged
    assert 12 <= len(acknowledged) < 40
    assert set(acknowledged) <= {
        each.name for each in voxkin.Store(tmp_path / "speakers.db").speakers()
    }
