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
    speaker_attempts: int = 20  # answers on how like one speaker a voice is, in a minute
    token_requests: int = 12_000  # in a minute
    idle_seconds: float = 15  # that a client may stay silent in mid-request


class Attempts:
    """At most so many for each key in any minute. Only the event loop calls it."""

    def __init__(self, most: int, of: str) -> None:
        self._most, self._of = most, of
        self._times: OrderedDict[str, deque[float]] = OrderedDict()  # the longest idle first

    def count(self, key: str) -> None:
        """Record one, or refuse it."""
        if wait := self.wait(key):
            message = f"the limit is {self._most} {self._of} in a minute"
            raise HTTPException(429, message, {"Retry-After": str(math.ceil(wait))})
        self._times.setdefault(key, deque(maxlen=self._most)).append(time.monotonic())
        self._times.move_to_end(key)

    def refund(self, key: str) -> None:
        """Take the last one back."""
        if times := self._times.get(key):
            times.pop()
            if not times:
                del self._times[key]

    def wait(self, key: str) -> float:
        """The seconds until another is allowed."""
        opening = time.monotonic() - _WINDOW_SECONDS
        while self._times and next(iter(self._times.values()))[-1] < opening:
            self._times.popitem(last=False)
        times = self._times.get(key, deque())
        return max(times[0] - opening, 0) if len(times) >= self._most else 0
