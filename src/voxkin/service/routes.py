"""The requests under /v1."""

from typing import Annotated, Any, BinaryIO

import msgspec
from fastapi import APIRouter, Depends, Query, Response, UploadFile
from fastapi.security import HTTPBearer

from voxkin.audio.reading import read_pieces
from voxkin.frontend.speech import Speech
from voxkin.material.sources import TELEPHONE
from voxkin.service.desk import Desk
from voxkin.store.identification import Identification
from voxkin.store.rows import Speaker
from voxkin.verification.decision import Decision

Rate = Annotated[float, Query(gt=0, le=0.5, default_factory=lambda: None)]
Channel = Annotated[int, Query(ge=1, le=32, default_factory=lambda: None, description="From 1.")]
_REFUSALS = {
    400: "The body is malformed",
    401: "The token is missing or wrong",
    404: "Nobody is enrolled under that name",
    408: "The upload is too slow",
    413: "The request is too large, or a recording too long",
    422: "A parameter or a recording cannot be used",
    429: "Too many attempts",
    503: "The service is busy",
}


class Refusal(msgspec.Struct):
    detail: str


class Heard(msgspec.Struct):
    seconds: float


SCHEMAS = msgspec.json.schema_components(
    [Decision, Identification, Speaker, Refusal, Heard], ref_template="#/components/schemas/{name}"
)[1]


def router(desk: Desk) -> APIRouter:
    refusals: dict[int | str, Any] = {
        status: {"description": meaning, **_content("Refusal")}
        for status, meaning in _REFUSALS.items()
    }
    described = Depends(HTTPBearer(auto_error=False))  # for OpenAPI alone: the guard enforces it
    api, store = APIRouter(prefix="/v1", dependencies=[described], responses=refusals), desk.store

    @api.get("/speakers", responses={200: _content("Speaker", many=True)})
    async def speakers() -> Response:
        """List the enrolled speakers."""
        return _json(await desk.work(store.speakers))

    @api.post("/speakers/{name:path}/verify", responses={200: _content("Decision")})
    async def verify(
        name: str, audio: UploadFile, channel: Channel, false_accept_rate: Rate
    ) -> Response:
        """Is this the enrolled speaker?"""
        desk.count_attempt(name)
        options = {"channel": _index(channel), "false_accept_rate": false_accept_rate}
        return _json(await desk.work(store.verify, name, audio.file, **options))

    @api.post("/speakers/{name:path}/recordings", responses={200: _content("Speaker")})
    async def enroll(
        name: str, audio: list[UploadFile], channel: Channel, force: bool = False
    ) -> Response:
        """Enrol a speaker, or add to their enrolment. The answer comes once it is on disk."""
        files = [upload.file for upload in audio]
        speaker = await desk.work(store.enroll, name, *files, channel=_index(channel), force=force)
        return _json(speaker)

    @api.delete("/speakers/{name:path}", status_code=204)
    async def remove(name: str) -> None:
        """Remove a speaker, leaving no trace in the store."""
        await desk.work(store.remove, name)

    @api.post("/identify", responses={200: _content("Identification")})
    async def identify(
        audio: UploadFile,
        channel: Channel,
        false_accept_rate: Rate,
        top: Annotated[int, Query(ge=1, le=100)] = 5,
    ) -> Response:
        """Who is speaking, if they are enrolled?"""
        options = {"channel": _index(channel), "false_accept_rate": false_accept_rate, "top": top}
        return _json(await desk.work(store.identify, audio.file, **options))

    @api.post("/compare", responses={200: _content("Decision")})
    async def compare(
        a: UploadFile, b: UploadFile, channel: Channel, false_accept_rate: Rate
    ) -> Response:
        """Are these two recordings of one speaker? Nothing is stored."""
        options = {"channel": _index(channel), "false_accept_rate": false_accept_rate}
        model, most = await desk.work(lambda: store.model), desk.limits.seconds
        return _json(await desk.work(model.compare, a.file, b.file, max_seconds=most, **options))

    @api.post("/speech", responses={200: _content("Heard")})
    async def speech(audio: UploadFile, channel: Channel) -> Response:
        """How much speech does this hold? Nothing is stored."""
        return _json(await desk.work(_hear, audio.file, _index(channel), desk.limits.seconds))

    return api


def _hear(audio: BinaryIO, channel: int | None, max_seconds: float) -> Heard:
    pieces = read_pieces(audio, channel=channel, max_seconds=max_seconds)
    return Heard(sum(Speech(piece, TELEPHONE).seconds for piece in pieces))


def _index(channel: int | None) -> int | None:
    return None if channel is None else channel - 1


def _json(result: object) -> Response:
    return Response(msgspec.json.encode(result), media_type="application/json")


def _content(name: str, *, many: bool = False) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{name}"}
    schemas = {"type": "array", "items": schema}
    return {"content": {"application/json": {"schema": schemas if many else schema}}}
