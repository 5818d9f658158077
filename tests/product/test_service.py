"""The service as `voxkin serve` starts it, on loopback."""

import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import httpx
import numpy as np
import pytest
import soundfile
import soxr
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import voxkin

HOSTILE = "<img src=x onerror=alert(1)>/a b?c#d"


@contextmanager
def serving(folder, *options):
    command = [
        sys.executable,
        "-u",
        "-m",
        "voxkin",
        "serve",
        "--port",
        "0",
        "--store",
        folder / "speakers.db",
        *options,
    ]
    environment = {k: v for k, v in os.environ.items() if k != "VOXKIN_TOKEN"}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            token = process.stdout.readline().removeprefix("Token: ").strip()
            url = next(line.split()[-1] for line in process.stdout if line.startswith("Listening"))
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as http:
                yield SimpleNamespace(
                    process=process, url=url, token=token, headers=headers, http=http
                )
        finally:
            process.kill()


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
        voxkin.compare(clips["cori-1"], clips["cori-2"]).llr, abs=0.01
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
        assert len(calls) == 7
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
    assert [look["final"] for look in looks] == [False, False]
    assert last == batch | {"final": True}
    assert last["decision"] == "accept"
    service.http.delete(f"/v1/speakers/{encoding}")


@pytest.mark.parametrize(
    ("opening", "status"), [("{", 422), ('{"speaker": "nobody", "rate": 8000}', 404)]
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


def test_the_page_with_a_fake_microphone(service, clips, tmp_path):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on PATH")
    soundfile.write(tmp_path / "microphone.wav", *soundfile.read(clips["john-2"]))
    flags = "--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream", "--disable-quic"
    with sync_playwright() as playwright:
        microphone = f"--use-file-for-fake-audio-capture={tmp_path}/microphone.wav"
        page = playwright.chromium.launch(
            executable_path=chromium, args=[*flags, microphone]
        ).new_page()
        requested, result = [], page.locator("#result")
        page.on("request", lambda request: requested.append(request.url))
        page.goto(service.url)
        page.fill("#token", service.token)
        page.set_input_files("#file", clips["john-1"])
        page.fill("#name", HOSTILE)
        page.click("#enroll")
        expect(result).to_contain_text(f"Enrolled {HOSTILE}", timeout=30_000)
        expect(page.locator("#speakers")).to_contain_text(HOSTILE)
        page.set_input_files("#file", clips["cori-1"])
        page.click("#verify")
        expect(result).to_contain_text("This is not", timeout=30_000)
        expect(page.locator("#speech")).to_contain_text("gathered")
        page.click("#record")
        expect(page.locator("#speech")).to_contain_text(re.compile(r"^[12]\."), timeout=30_000)
        expect(page.locator("#speech")).to_contain_text(re.compile(r"^[5-9]\."), timeout=30_000)
        page.click("#record")
        page.click("#identify")
        expect(result).to_have_text(f"This is {HOSTILE}.", timeout=30_000)
        page.screenshot(path=tmp_path / "page.png", full_page=True)
        assert page.locator("img").count() == 0
        assert all(url.startswith(service.url) and service.token not in url for url in requested)
    service.http.delete(f"/v1/speakers/{quote(HOSTILE, '')}")
