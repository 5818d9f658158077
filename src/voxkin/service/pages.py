"""The page's files, and the link that opens it already signed in."""

import secrets
import time
from functools import partial
from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".ogg": "audio/ogg"}
_FOLDERS = Path(__file__).with_name("page"), Path(__file__).parents[1] / "examples"
FILES = {
    "/" if file.name == "index.html" else f"/{folder.name}/{file.name}": file
    for folder in _FOLDERS
    for file in folder.iterdir()
    if file.suffix in _TYPES
}
SIGN_IN = "/sign-in"
_TICKET_SECONDS = 300


class Ticket:
    """A secret that buys the token once, so that a link in a log or a history is of no use."""

    def __init__(self, token: str) -> None:
        self._token, self._code, self._expiry = token, b"", 0.0

    def issue(self) -> str:
        """A new code, in place of any earlier one."""
        code = secrets.token_urlsafe(24)
        self._code, self._expiry = code.encode(), time.monotonic() + _TICKET_SECONDS
        return code

    async def redeem(self, request: Request) -> Response:
        """The code comes as a bearer token would."""
        offered = request.headers.get("authorization", "").removeprefix("Bearer ").encode()
        if time.monotonic() >= self._expiry or not secrets.compare_digest(offered, self._code):
            raise HTTPException(401, "the link has been used, or is too old")
        self._expiry = 0
        return JSONResponse({"token": self._token})


def add_pages(app: FastAPI, ticket: Ticket) -> None:
    """None of them holds anything of a speaker."""
    for path, file in FILES.items():
        app.add_route(path, partial(_file, file.read_bytes(), _TYPES[file.suffix]), name="page")
    app.add_route(SIGN_IN, ticket.redeem, ["POST"], include_in_schema=False)


async def _file(content: bytes, kind: str, request: Request) -> Response:
    return Response(content, media_type=kind)
