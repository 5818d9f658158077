"""The parameters that choose a part of an upload, as a name such as `call.wav:B@10-25` would."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query, UploadFile

from voxkin.audio.signal import Upload
from voxkin.data.recording import Recording, parse_channel
from voxkin.errors import DataError
from voxkin.service.refusals import RefusedError

_MAX_NAME = 200  # characters; the end is kept, since a headerless file is known by its extension
_Channel = Annotated[str | None, Query(description="A, B, left, right, or a number from 1.")]
_Seconds = Annotated[float | None, Query(ge=0, description="In seconds.")]


@dataclass(frozen=True)
class Part:
    """A channel and a time range."""

    channel: int | None  # from 0; as on the command line, it leaves mono files alone
    start: float | None
    end: float | None

    def of(self, file: UploadFile, whole: Part | None = None) -> Upload:
        """One upload's own part goes before that of the `whole` request."""
        name = (file.filename or "the audio")[-_MAX_NAME:]
        timed = whole if whole and self.start is None and self.end is None else self
        try:
            recording = Recording(name, self.channel if whole else None)
            return Upload(file.file, recording.between(timed.start or 0.0, timed.end))
        except DataError as error:
            raise _refused(error) from None


async def part(channel: _Channel = None, start: _Seconds = None, end: _Seconds = None) -> Part:
    """The part that applies to every upload of a request."""
    try:
        return Part(None if channel is None else parse_channel(channel), start, end)
    except DataError as error:
        raise _refused(error) from None


async def part_a(
    a_channel: _Channel = None, a_start: _Seconds = None, a_end: _Seconds = None
) -> Part:
    """The part of the upload `a`."""
    return await part(a_channel, a_start, a_end)


async def part_b(
    b_channel: _Channel = None, b_start: _Seconds = None, b_end: _Seconds = None
) -> Part:
    """The part of the upload `b`."""
    return await part(b_channel, b_start, b_end)


def _refused(error: DataError) -> RefusedError:
    return RefusedError(DataError(error.problem, code="bad_parameter"))
