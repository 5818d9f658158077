"""The token and the limits, checked before a byte of a request's body is read."""

import asyncio
import secrets
import time
from collections import Counter

from prometheus_client import CollectorRegistry, Histogram
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from voxkin.service.limits import Attempts, Limits
from voxkin.service.pages import FILES, SIGN_IN
from voxkin.service.refusals import response

# They hold nothing of any speaker, and a browser or a load balancer asks for them with no token.
PUBLIC = {*FILES, SIGN_IN, "/openapi.json", "/v1/health"}
_UPLOAD_PATIENCE = 8  # times the idle limit, for a whole body
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (
        b"content-security-policy",
        b"default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'",
    ),
]


class Guard:
    """The ASGI middleware around every route."""

    def __init__(
        self, app: ASGIApp, token: str, limits: Limits, registry: CollectorRegistry
    ) -> None:
        self._app, self._token, self._limits = app, token.encode(), limits
        self._requests = Attempts(limits.token_requests, "requests with this token")
        self._running: Counter[str] = Counter()
        self._held: Counter[int] = Counter()  # the bytes of each request's body so far
        self._durations = Histogram(
            "voxkin_request_seconds", "Time to answer.", ["route", "status"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse a request, or pass it on within the limits."""
        if (kind := scope["type"]) == "lifespan":
            return await self._app(scope, receive, send)
        started = time.monotonic()

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
                route = getattr(scope.get("route"), "name", "none")  # the path would hold names
                self._durations.labels(route, message["status"]).observe(time.monotonic() - started)
            await send(message)

        try:
            if scope["path"] not in PUBLIC:
                self._admit(scope)
        except HTTPException as refusal:
            return await response(refusal)(scope, receive, sending)
        self._running[kind] += 1
        try:
            await self._app(
                scope, self._bounded(receive, id(scope)) if kind == "http" else receive, sending
            )
        finally:
            self._running[kind] -= 1
            del self._held[id(scope)]

    def _admit(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if len(offered := scope.get("subprotocols", ())) == 2:  # a browser can set no headers
            scheme, token = offered
        if scheme.lower() != "bearer" or not secrets.compare_digest(token.encode(), self._token):
            raise HTTPException(
                401, "a valid bearer token is needed", {"WWW-Authenticate": "Bearer"}
            )
        self._requests.count("")
        self._check_size(int(headers.get("content-length", 0)))
        if self._running[scope["type"]] >= self._limits.concurrency:
            raise _busy()

    def _check_size(self, size: int) -> None:
        if size > self._limits.megabytes * 10**6:
            raise HTTPException(413, f"a request may have at most {self._limits.megabytes} MB")

    def _bounded(self, receive: Receive, request: int) -> Receive:
        patience = self._limits.idle_seconds
        deadline = time.monotonic() + _UPLOAD_PATIENCE * patience

        async def receiving() -> Message:
            try:
                async with asyncio.timeout(min(patience, deadline - time.monotonic())):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the upload is too slow") from None
            self._held[request] += len(message.get("body", b""))
            self._check_size(self._held[request])
            if self._held.total() > self._limits.held_bytes:
                raise _busy()
            return message

        return receiving


def _busy() -> HTTPException:
    return HTTPException(503, "the service is busy", {"Retry-After": "1"})
