"""Errors as the service answers them: a status, a code for programs, and words for people."""

from collections.abc import Mapping

import msgspec
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from voxkin.errors import StoreError, TooLongError, UnknownSpeakerError, VoxkinError

STATUSES = {  # each one's meaning, and its code where no cause has a code of its own
    400: ("The body is malformed", "bad_request"),
    401: ("The token is missing or wrong", "bad_token"),
    404: ("Nobody is enrolled under that name", "not_found"),
    408: ("The request is too slow", "too_slow"),
    413: ("The request is too large, or a recording too long", "too_large"),
    422: ("A parameter or a recording cannot be used", "bad_parameter"),
    429: ("Too many attempts", "too_many_attempts"),
    503: ("The service is busy", "busy"),
}
_STATUS_OF = (UnknownSpeakerError, 404), (StoreError, 503), (TooLongError, 413), (VoxkinError, 422)
_REMEDIES = {
    "two_channels": "Choose one with ?channel=A or ?channel=B",
    "two_voices": "Choose someone with ?person=, leave one out with ?without=, or add ?force=true",
    "other_voice": "Add ?force=true if you are sure",
}


class Refusal(msgspec.Struct):
    """The body of every error."""

    detail: str
    code: str


class RefusedError(HTTPException):
    """One of the product's own errors, with the service's remedy."""

    def __init__(self, error: VoxkinError) -> None:
        status = next(status for kind, status in _STATUS_OF if isinstance(error, kind))
        super().__init__(status, error.worded(_REMEDIES))
        self.code = error.code


def content(error: HTTPException) -> Mapping[str, str]:
    """An error's words and its code."""
    usual = STATUSES.get(error.status_code, STATUSES[400])[1]
    code = error.code if isinstance(error, RefusedError) else usual
    return msgspec.structs.asdict(Refusal(error.detail, code))


def response(error: HTTPException) -> JSONResponse:
    """An error as an HTTP response."""
    return JSONResponse(content(error), error.status_code, error.headers)
