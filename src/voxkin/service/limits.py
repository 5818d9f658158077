"""What the service allows, and the counting of attempts."""

import math
import time
from collections import OrderedDict, deque
from dataclasses import dataclass

from starlette.exceptions import HTTPException

_WINDOW_SECONDS = 60


@dataclass(frozen=True, kw_only=True)
class Limits:
    megabytes: int = 32  # in a request
    seconds: int = 300  # in a recording
    concurrency: int = 32  # requests at once, and as many streams again
    speaker_attempts: int = 20  # verifications of one speaker in a minute
    token_requests: int = 12_000  # in a minute
    idle_seconds: float = 15  # that a client may stay silent in mid-request


class Attempts:
    """At most so many for each key in any minute. Only the event loop calls it."""

    def __init__(self, most: int, of: str) -> None:
        self._most, self._of = most, of
        self._times: OrderedDict[str, deque[float]] = OrderedDict()  # the longest idle first

    def count(self, key: str) -> None:
        now = time.monotonic()
        while self._times and next(iter(self._times.values()))[-1] < now - _WINDOW_SECONDS:
            self._times.popitem(last=False)
        times = self._times.setdefault(key, deque())
        while times and times[0] <= now - _WINDOW_SECONDS:
            times.popleft()
        if len(times) >= self._most:
            wait = times[0] + _WINDOW_SECONDS - now
            message = f"the limit is {self._most} {self._of} in a minute"
            raise HTTPException(429, message, {"Retry-After": str(math.ceil(wait))})
        times.append(now)
        self._times.move_to_end(key)
