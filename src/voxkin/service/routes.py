"""The requests under /v1."""

from contextlib import nullcontext
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Query, Response, UploadFile
from fastapi.security import HTTPBearer

from voxkin.audio.signal import Upload
from voxkin.frontend.inputs import TELEPHONE, detect_speech, read_input
from voxkin.model.decision import Decision
from voxkin.service import uploads
from voxkin.service.context import ServiceContext
from voxkin.service.refusals import STATUSES, Refusal
from voxkin.store.identification import Identification
from voxkin.store.rows import Speaker

Rate = Annotated[float, Query(gt=0, le=0.5, default_factory=lambda: None)]
Chosen = Annotated[uploads.Part, Depends(uploads.part)]


class SpeechAmount(msgspec.Struct):
    """The seconds of speech in a recording."""

    seconds: float


SCHEMAS = msgspec.json.schema_components(
    [Decision, Identification, Speaker, Refusal, SpeechAmount],
    ref_template="#/components/schemas/{name}",
)[1]


def router(context: ServiceContext) -> APIRouter:
    """Every route but the stream, the page and those for monitoring."""
    refusals: dict[int | str, Any] = {
        status: {"description": meaning, **_content("Refusal")}
        for status, (meaning, _) in STATUSES.items()
    }
    described = Depends(HTTPBearer(auto_error=False))  # for OpenAPI alone: the guard enforces it
    api, store = (
        APIRouter(prefix="/v1", dependencies=[described], responses=refusals),
        context.store,
    )

    @api.get("/speakers", responses={200: _content("Speaker", many=True)})
    async def speakers() -> Response:
        """List the enrolled speakers."""
        return _json(await context.work(store.speakers))

    @api.post("/speakers/{name:path}/verify", responses={200: _content("Decision")})
    async def verify(
        name: str, audio: UploadFile, part: Chosen, false_accept_rate: Rate
    ) -> Response:
        """Is this the enrolled speaker?"""
        context.count_attempt(name)
        options = {"channel": part.channel, "false_accept_rate": false_accept_rate}
        return _json(await context.work(store.verify, name, part.of(audio), **options))

    @api.post("/speakers/{name:path}/recordings", responses={200: _content("Speaker")})
    async def enroll(
        name: str, audio: list[UploadFile], part: Chosen, force: bool = False
    ) -> Response:
        """Enrol a speaker, or add to their enrolment. The answer comes once it is on disk."""
        files, options = map(part.of, audio), {"channel": part.channel, "force": force}
        with nullcontext() if force else context.attempt_if_refused(name):
            return _json(await context.work(store.enroll, name, *files, **options))

    @api.delete("/speakers/{name:path}", status_code=204)
    async def remove(name: str) -> None:
        """Remove a speaker, leaving no trace in the store."""
        await context.work(store.remove, name)

    @api.post("/identify", responses={200: _content("Identification")})
    async def identify(
        audio: UploadFile,
        part: Chosen,
        false_accept_rate: Rate,
        top: Annotated[int, Query(ge=1, le=100)] = 5,
    ) -> Response:
        """Who is speaking, if they are enrolled?"""
        options = {"channel": part.channel, "false_accept_rate": false_accept_rate, "top": top}
        return _json(
            context.rationed(await context.work(store.identify, part.of(audio), **options))
        )

    @api.post("/compare", responses={200: _content("Decision")})
    async def compare(
        a: UploadFile,
        b: UploadFile,
        part: Chosen,
        part_a: Annotated[uploads.Part, Depends(uploads.part_a)],
        part_b: Annotated[uploads.Part, Depends(uploads.part_b)],
        false_accept_rate: Rate,
    ) -> Response:
        """Are these two recordings of one speaker? Nothing is stored."""
        options = {"channel": part.channel, "false_accept_rate": false_accept_rate}
        model, most = await context.work(lambda: store.model), context.limits.seconds
        sides = part_a.of(a, part), part_b.of(b, part)
        return _json(await context.work(model.compare, *sides, max_seconds=most, **options))

    @api.post("/speech", responses={200: _content("SpeechAmount")})
    async def speech(audio: UploadFile, part: Chosen) -> Response:
        """How much speech does this hold? Nothing is stored."""
        return _json(
            await context.work(_speech_in, part.of(audio), part.channel, context.limits.seconds)
        )

    return api


def _speech_in(audio: Upload, channel: int | None, max_seconds: float) -> SpeechAmount:
    pieces = read_input(audio, channel=channel, max_seconds=max_seconds)
    return SpeechAmount(sum(detect_speech(piece, TELEPHONE).seconds for piece in pieces))


def _json(result: object) -> Response:
    return Response(msgspec.json.encode(result), media_type="application/json")


def _content(name: str, *, many: bool = False) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{name}"}
    schemas = {"type": "array", "items": schema}
    return {"content": {"application/json": {"schema": schemas if many else schema}}}
