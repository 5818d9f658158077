"""A deadline for a request's head. Uvicorn has none, and the guard only meets whole heads."""

import asyncio
from typing import Any

from starlette.exceptions import HTTPException
from uvicorn.protocols.http.h11_impl import H11Protocol

from voxkin.service.refusals import response

_BODY = bytes(response(HTTPException(408, "the request's headers are too slow")).body)
_TOO_SLOW = (
    b"HTTP/1.1 408 Request Timeout\r\ncontent-type: application/json\r\nconnection: close\r\n"
    b"content-length: %d\r\n\r\n%s" % (len(_BODY), _BODY)
)


def protocol(seconds: float) -> type[H11Protocol]:
    """HTTP that closes a connection so long after it opens, or is answered, with no new request."""

    class Impatient(H11Protocol):
        _deadline: asyncio.TimerHandle | None = None

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._wait()

        def on_response_complete(self) -> None:
            self._wait()
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            self._stop_waiting()
            super().connection_lost(exc)

        def _wait(self) -> None:
            self._stop_waiting()
            if not self.transport.is_closing():
                self._deadline = self.loop.call_later(seconds, self._give_up)

        def _stop_waiting(self) -> None:
            if self._deadline:
                self._deadline.cancel()

        def _give_up(self) -> None:
            upgraded = self.transport.get_protocol() is not self  # to a WebSocket
            if not upgraded and (self.cycle is None or self.cycle.response_complete):
                self.transport.write(_TOO_SLOW)
                self.transport.close()

    return Impatient
