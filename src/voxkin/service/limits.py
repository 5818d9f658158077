"""What the service allows, and the counting of attempts."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.exceptions import HTTPException


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The bounds on requests."""

    megabytes: int = 128  # in a request, which holds half an hour of stereo WAV at 16 kHz
    seconds: int = 1800  # in a recording or a stream
    concurrency: int = 32  # requests at once, and as many streams again
    speaker_attempts: int = 20  # answers on how like one speaker a voice is, in a minute
    token_requests: int = 12_000  # in a minute
    idle_seconds: float = 15  # that a client may stay silent in mid-request

    @property
    def held_bytes(self) -> int:
        """Of all the uploads that are in memory at once."""
        return max(4 * self.megabytes, 256) * 10**6


class Attempts:
    """At most so many for each key, in the minute from its first. Only the event loop calls it."""

    def __init__(self, most: int, of: str) -> None:
        self._rate, self._of = RateLimitItemPerMinute(most), of
        # The library's moving window never forgets a key, and clients choose the keys.
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._pending: Counter[str] = Counter()

    def allows(self, key: str) -> bool:
        """Whether another would be within the limit."""
        return self._limiter.test(self._rate, key, cost=1 + self._pending[key])

    def count(self, key: str) -> None:
        """Record one, or refuse it."""
        self._check(key)
        self._limiter.hit(self._rate, key)

    @contextmanager
    def reserved(self, key: str) -> Iterator[None]:
        """Hold a place for an attempt that may be counted after the block, so none can race it."""
        self._check(key)
        self._pending[key] += 1
        try:
            yield
        finally:
            self._pending -= Counter([key])

    def _check(self, key: str) -> None:
        if not self.allows(key):
            wait = self._limiter.get_window_stats(self._rate, key).reset_time - time.time()
            message = f"the limit is {self._rate.amount} {self._of} in a minute"
            raise HTTPException(429, message, {"Retry-After": str(max(1, math.ceil(wait)))})
