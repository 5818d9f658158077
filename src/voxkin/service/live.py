"""Streams over a WebSocket: settings as JSON, then audio, then the text "end"."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from starlette.exceptions import HTTPException
from starlette.websockets import WebSocket, WebSocketDisconnect

from voxkin.audio.sndfile import decode_raw
from voxkin.model.stream import Stream, Streaming
from voxkin.service.context import ServiceContext
from voxkin.service.refusals import content
from voxkin.store.identification import Identification

_SPARE_SECONDS = 60


class _Opening(msgspec.Struct, forbid_unknown_fields=True):
    rate: Annotated[int, msgspec.Meta(ge=8000, le=48000)]
    task: Literal["verify", "identify", "enroll"] = "verify"
    speaker: str | None = None
    keep_listening: bool = False
    encoding: Literal["pcm16", "ulaw", "alaw"] = "pcm16"
    false_accept_rate: float | None = None


async def converse(context: ServiceContext, socket: WebSocket) -> None:
    """Serve one stream, from its settings to its final decision or a refusal."""
    await socket.accept("bearer" if "bearer" in socket.scope.get("subprotocols", ()) else None)
    with suppress(WebSocketDisconnect):
        try:
            async with asyncio.timeout(context.limits.seconds + _SPARE_SECONDS):
                await _listen(context, socket)
        except HTTPException as error:
            await _refuse(socket, error)
        except msgspec.DecodeError as error:
            await _refuse(
                socket, HTTPException(422, f"the first message must be the settings: {error}")
            )
        except TimeoutError:
            await _refuse(socket, HTTPException(408, "the stream is too slow"))
        else:
            await socket.close()


async def _listen(context: ServiceContext, socket: WebSocket) -> None:
    opening = msgspec.json.decode(await _next(context, socket), type=_Opening)
    if (opening.speaker is None) != (opening.task == "identify"):
        raise HTTPException(422, "verifying and enrolling need a speaker, and identifying none")
    stream, name = await _open(context, opening), opening.speaker or ""
    width, pending = 2 if opening.encoding == "pcm16" else 1, b""
    reported = _or_progress(
        await context.work(lambda: stream.decision), stream
    )  # which asks the store
    while not stream.finished:
        message = await _next(context, socket)
        step: Callable[[], object] = stream.finish
        if isinstance(message, bytes):
            pending += message
            whole = len(pending) - len(pending) % width  # a message may end in mid-sample
            samples = decode_raw(pending[:whole], opening.encoding, opening.rate)
            step, pending = partial(stream.feed, samples), pending[whole:]
            if stream.seconds > context.limits.seconds:
                raise HTTPException(413, f"a stream may last {context.limits.seconds} s")
        elif message != "end":
            raise HTTPException(422, 'audio is sent as binary messages, and then the text "end"')
        with context.attempt_if_refused(name) if opening.task == "enroll" else nullcontext():
            answer = _or_progress(await context.work(step), stream)
        if answer != reported or stream.finished:
            reported = answer
            shown = context.rationed(answer) if isinstance(answer, Identification) else answer
            extra = {"changed_at": stream.changed_at} if isinstance(stream, Stream) else {}
            await socket.send_json(msgspec.to_builtins(shown) | extra | {"final": stream.finished})


async def _open(context: ServiceContext, opening: _Opening) -> Streaming[Any]:
    store, name, strictness = context.store, opening.speaker or "", opening.false_accept_rate
    if opening.task == "enroll":
        return await context.work(store.enroll_stream, name, opening.rate)
    if opening.task == "identify":
        return await context.work(store.identify_stream, opening.rate, false_accept_rate=strictness)
    context.count_attempt(name)
    options = {"false_accept_rate": strictness, "keep_listening": opening.keep_listening}
    return await context.work(store.stream, name, opening.rate, **options)


def _or_progress(answer: object, stream: Streaming[Any]) -> object:
    """An enrolment has no answer until its end."""
    return {"speech_seconds": stream.speech_seconds} if answer is None else answer


async def _next(context: ServiceContext, socket: WebSocket) -> bytes | str:
    message = await asyncio.wait_for(socket.receive(), context.limits.idle_seconds)
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    payload: bytes | str = message.get("text") or message.get("bytes") or b""
    return payload


async def _refuse(socket: WebSocket, error: HTTPException) -> None:
    await socket.send_json({"status": error.status_code, **content(error)})
    await socket.close(1008)
