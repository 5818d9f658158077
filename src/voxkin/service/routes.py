"""The requests under /v1."""

from contextlib import nullcontext
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, Query, Response, UploadFile
from fastapi.security import HTTPBearer
from pydantic import Field

from voxkin.audio.signal import Upload
from voxkin.frontend.inputs import TELEPHONE, detect_speech, read_input
from voxkin.model.decision import Decision
from voxkin.model.diarization import Diarization
from voxkin.model.questions import diarize
from voxkin.model.strength import SCALE
from voxkin.model.voices import MAX_PEOPLE
from voxkin.service import previews, uploads
from voxkin.service.context import ServiceContext
from voxkin.service.refusals import STATUSES, Refusal
from voxkin.store.identification import Identification, as_diarization
from voxkin.store.rows import EnrolledRecording, Speaker

Rate = Annotated[float, Query(gt=0, le=0.5, default_factory=lambda: None)]
Someone = Annotated[
    Annotated[int, Field(ge=1, le=MAX_PEOPLE)] | Literal["all"] | None,
    Query(description="The person to take, as /diarize numbers them; or all as one voice."),
]
Agent = Annotated[str | None, Query(description="An enrolled speaker to leave out.")]
Count = Annotated[int | None, Query(ge=1, le=MAX_PEOPLE, description="How many people there are.")]
Top = Annotated[int, Query(ge=1, le=100)]
Chosen = Annotated[uploads.Part, Depends(uploads.part)]


class SpeechAmount(msgspec.Struct):
    """The seconds of speech in a recording."""

    seconds: float


class About(msgspec.Struct):
    """What a client needs to know of the service."""

    system: str
    max_megabytes: int
    max_seconds: int
    scale: tuple[tuple[int, str], ...]  # the least ratio for each word


SCHEMAS = msgspec.json.schema_components(
    [
        About,
        Decision,
        Diarization,
        EnrolledRecording,
        Identification,
        previews.Overview,
        Speaker,
        Refusal,
        SpeechAmount,
    ],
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
        name: str,
        audio: UploadFile,
        part: Chosen,
        false_accept_rate: Rate,
        person: Someone = None,
        without: Agent = None,
    ) -> Response:
        """Is this the enrolled speaker?"""
        context.count_attempt(name)
        options = {"channel": part.channel, "false_accept_rate": false_accept_rate}
        choice = {"person": person, "without": without}
        return _json(await context.work(store.verify, name, part.of(audio), **choice, **options))

    @api.post("/speakers/{name:path}/recordings", responses={200: _content("Speaker")})
    async def enroll(
        name: str,
        audio: list[UploadFile],
        part: Chosen,
        force: bool = False,
        person: Someone = None,
        without: Agent = None,
    ) -> Response:
        """Enrol a speaker, or add to their enrolment. The answer comes once it is on disk."""
        files, options = map(part.of, audio), {"channel": part.channel, "force": force}
        choice = {"person": person, "without": without}
        with nullcontext() if force else context.attempt_if_refused(name):
            return _json(await context.work(store.enroll, name, *files, **choice, **options))

    @api.get(
        "/speakers/{name:path}/recordings",
        responses={200: _content("EnrolledRecording", many=True)},
    )
    async def recordings(name: str) -> Response:
        """List the recordings that a speaker is enrolled from."""
        return _json(await context.work(store.recordings, name))

    @api.delete("/speakers/{name:path}", status_code=204)
    async def remove(name: str, recording: str | None = None) -> None:
        """Remove a speaker, or only one of their recordings, leaving no trace in the store."""
        await context.work(store.remove, name, recording=recording)

    @api.post("/identify", responses={200: _content("Identification")})
    async def identify(
        audio: UploadFile,
        part: Chosen,
        false_accept_rate: Rate,
        top: Top = 5,
        person: Someone = None,
        without: Agent = None,
    ) -> Response:
        """Who is speaking, if they are enrolled?"""
        options = {"channel": part.channel, "false_accept_rate": false_accept_rate, "top": top}
        choice = {"person": person, "without": without}
        found = await context.work(store.identify, part.of(audio), **choice, **options)
        return _json(context.rationed(found))

    @api.post("/identify/each", responses={200: _content("Identification", many=True)})
    async def identify_each(
        audio: UploadFile,
        part: Chosen,
        false_accept_rate: Rate,
        top: Top = 5,
        speakers: Count = None,
    ) -> Response:
        """Who is each person in this conversation, if they are enrolled?"""
        options = {"channel": part.channel, "false_accept_rate": false_accept_rate, "top": top}
        found = await context.work(
            store.identify_each, part.of(audio), speakers=speakers, **options
        )
        return _json(list(map(context.rationed, found)))

    @api.post("/diarize", responses={200: _content("Diarization")})
    async def who_spoke_when(
        audio: UploadFile, part: Chosen, speakers: Count = None, names: bool = False
    ) -> Response:
        """Who spoke when? With `names`, those who are enrolled are named. Nothing is stored."""
        source, options = part.of(audio), {"channel": part.channel, "speakers": speakers}
        if not names:
            most = context.limits.seconds
            return _json(await context.work(diarize, source, max_seconds=most, **options))
        found = await context.work(store.identify_each, source, top=1, **options)
        return _json(as_diarization(list(map(context.rationed, found))))

    @api.post("/compare", responses={200: _content("Decision")})
    async def compare(
        a: UploadFile,
        b: UploadFile,
        part: Chosen,
        part_a: Annotated[uploads.Part, Depends(uploads.part_a)],
        part_b: Annotated[uploads.Part, Depends(uploads.part_b)],
        false_accept_rate: Rate,
        a_person: Someone = None,
        b_person: Someone = None,
        without: Agent = None,
    ) -> Response:
        """Are these two recordings of one speaker? Nothing is stored."""
        options = {"channel": part.channel, "false_accept_rate": false_accept_rate}
        model, most = await context.work(lambda: store.model), context.limits.seconds
        sides = part_a.of(a, part), part_b.of(b, part)
        agent = None if without is None else await context.work(store.voiceprint, without)
        choice = {"people": (a_person, b_person), "without": agent}
        return _json(
            await context.work(model.compare, *sides, max_seconds=most, **choice, **options)
        )

    @api.post("/speech", responses={200: _content("SpeechAmount")})
    async def speech(audio: UploadFile, part: Chosen) -> Response:
        """How much speech does this hold? Nothing is stored."""
        return _json(
            await context.work(_speech_in, part.of(audio), part.channel, context.limits.seconds)
        )

    @api.post("/overview", responses={200: _content("Overview")})
    async def overview(audio: UploadFile, part: Chosen) -> Response:
        """One channel's waveform, with who speaks when. Nothing is stored."""
        model, most = await context.work(lambda: store.model), context.limits.seconds
        return _json(
            await context.work(previews.overview, model, part.of(audio), part.channel, most)
        )

    @api.post("/listen", response_class=Response, responses={200: {"content": {"audio/wav": {}}}})
    async def listen(audio: UploadFile, part: Chosen) -> Response:
        """One channel as a WAV file that any browser plays. Nothing is stored."""
        most = context.limits.seconds
        wav = await context.work(previews.playable, part.of(audio), part.channel, most)
        return Response(wav, media_type="audio/wav")

    @api.get("/about", responses={200: _content("About")})
    async def about() -> Response:
        """The model, the limits on an upload, and the words for the strength of a ratio."""
        model, limits = await context.work(lambda: store.model), context.limits
        return _json(About(model.system, limits.megabytes, limits.seconds, SCALE))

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
