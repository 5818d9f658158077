"""Verify Twilio's callers against a store, while they speak.

    TWILIO_AUTH_TOKEN=... python examples/twilio_bridge.py calls.db wss://example.com/voice

Put a proxy with TLS at that address, in front of this port. Once your application knows who the
caller claims to be, have Twilio fork the call to it:

    <Start><Stream url="wss://example.com/voice">
      <Parameter name="speaker" value="ann"/>
    </Stream></Start>

Each new answer is printed as a line of JSON. Act on it in `report`.
"""

import argparse
import base64
import hmac
import io
import json
import os
from functools import partial
from http import HTTPStatus

import soundfile
from websockets.sync.server import serve

import voxkin

RATE = 8000  # Media Streams are always mono µ-law at this rate


def report(call: str, **answer) -> None:
    print(json.dumps({"call": call, **answer}), flush=True)


def refuse_others(token: str, url: str, connection, request):
    """Twilio signs the address that it was given, with or without a last slash."""
    offered = request.headers.get("X-Twilio-Signature", "").encode(errors="replace")
    for signed in url, url + "/":
        signature = base64.b64encode(hmac.digest(token.encode(), signed.encode(), "sha1"))
        if hmac.compare_digest(signature, offered):
            return None
    return connection.respond(HTTPStatus.FORBIDDEN, "This is not from Twilio.\n")


def answers(store: voxkin.Store, speaker: str, messages):
    """The stream, after each piece of the caller's audio and at the end."""
    stream = store.stream(speaker, RATE, keep_listening=True)
    for message in messages:
        if message["event"] == "stop" or stream.finished:
            break
        # The outbound track is what the caller hears.
        if message["event"] == "media" and message["media"]["track"] == "inbound":
            payload = io.BytesIO(base64.b64decode(message["media"]["payload"]))
            layout = {"format": "RAW", "subtype": "ULAW", "samplerate": RATE, "channels": 1}
            yield (
                stream.feed(soundfile.read(payload, dtype="float32", **layout)[0]),
                stream.finished,
            )
    if not stream.finished:
        yield stream.finish(), True


def follow_call(store: voxkin.Store, connection) -> None:
    messages = map(json.loads, connection)
    if not (start := next((each["start"] for each in messages if each["event"] == "start"), None)):
        return
    speaker, last = start["customParameters"].get("speaker", ""), ("inconclusive", False)
    try:
        for answer, final in answers(store, speaker, messages):
            if (answer.decision, final) != last:
                last = answer.decision, final
                report(
                    start["callSid"], decision=answer.decision, reason=answer.reason, final=final
                )
    except voxkin.VoxkinError as error:
        report(start["callSid"], error=error.code, final=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store")
    parser.add_argument("url", help="the address in your <Stream>")
    parser.add_argument("--port", type=int, default=8080)
    args = parser.parse_args()
    handler = partial(follow_call, voxkin.Store(args.store, create=False))
    guard = partial(refuse_others, os.environ["TWILIO_AUTH_TOKEN"], args.url)
    with serve(handler, "127.0.0.1", args.port, process_request=guard) as server:
        print(f"Listening on port {server.socket.getsockname()[1]}", flush=True)
        server.serve_forever()
