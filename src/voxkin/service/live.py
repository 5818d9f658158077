"""Streaming verification over a WebSocket: settings as JSON, then audio, then the text "end"."""

import asyncio
from contextlib import suppress
from typing import Annotated, Literal

import msgspec
from msgspec.structs import asdict
from starlette.exceptions import HTTPException
from starlette.websockets import WebSocket, WebSocketDisconnect

from voxkin.audio.sndfile import decode_raw
from voxkin.model.stream import MAX_SECONDS
from voxkin.service.context import ServiceContext
from voxkin.service.refusals import content


class _Opening(msgspec.Struct, forbid_unknown_fields=True):
    speaker: str
    rate: Annotated[int, msgspec.Meta(ge=8000, le=48000)]
    encoding: Literal["pcm16", "ulaw", "alaw"] = "pcm16"
    false_accept_rate: float | None = None


async def converse(context: ServiceContext, socket: WebSocket) -> None:
    """Serve one stream, from its settings to its final decision or a refusal."""
    await socket.accept("bearer" if "bearer" in socket.scope.get("subprotocols", ()) else None)
    with suppress(WebSocketDisconnect):
        try:
            async with asyncio.timeout(2 * MAX_SECONDS):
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
    context.count_attempt(opening.speaker)
    rate = opening.false_accept_rate
    stream = await context.work(
        context.store.stream, opening.speaker, opening.rate, false_accept_rate=rate
    )
    width, pending = 2 if opening.encoding == "pcm16" else 1, b""
    reported = await context.work(lambda: stream.decision)  # which asks the store
    while True:
        message = await _next(context, socket)
        if isinstance(message, bytes):
            pending += message
            whole = len(pending) - len(pending) % width  # a message may end in mid-sample
            decision = await context.work(
                stream.feed, decode_raw(pending[:whole], opening.encoding, opening.rate)
            )
            pending = pending[whole:]
        elif message == "end":
            decision = await context.work(stream.finish)
        else:
            raise HTTPException(422, 'audio is sent as binary messages, and then the text "end"')
        if decision is not reported or stream.finished:
            await socket.send_json({**asdict(reported := decision), "final": stream.finished})
        if stream.finished:
            return


async def _next(context: ServiceContext, socket: WebSocket) -> bytes | str:
    message = await asyncio.wait_for(socket.receive(), context.limits.idle_seconds)
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    payload: bytes | str = message.get("text") or message.get("bytes") or b""
    return payload


async def _refuse(socket: WebSocket, error: HTTPException) -> None:
    await socket.send_json({"status": error.status_code, **content(error)})
    await socket.close(1008)
