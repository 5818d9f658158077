"""What all routes share: the store, the threads that work on it, and the attempts on it."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from msgspec.structs import replace

from voxkin.errors import StoreError, VoxkinError
from voxkin.parallel import Threads
from voxkin.service.limits import Attempts, Limits
from voxkin.service.refusals import RefusedError
from voxkin.store.identification import Identification
from voxkin.store.names import checked_name, name_key
from voxkin.store.speakers import Store


class ServiceContext:
    """One for each running service."""

    def __init__(self, store: Store, limits: Limits) -> None:
        self.store, self.limits = store, limits
        self._attempts = Attempts(limits.speaker_attempts, "attempts on a speaker")
        self._mentions = Attempts(limits.speaker_attempts, "places in a ranking")
        self._threads = ThreadPoolExecutor(max(2, Threads().count))

    async def work[Result](
        self, function: Callable[..., Result], *args: Any, **options: Any
    ) -> Result:
        """Call a function on a worker thread, and turn the product's errors into refusals."""
        task = partial(function, *args, **options)
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, task)
        except StoreError as error:
            private = error.problem.removeprefix(f"{self.store.path}: ")
            raise RefusedError(type(error)(private, code=error.code)) from error
        except VoxkinError as error:
            raise RefusedError(error) from error

    def count_attempt(self, name: str) -> None:
        """Record an attempt on a speaker, or refuse it."""
        self._attempts.count(_key(name))

    @contextmanager
    def attempt_if_refused(self, name: str) -> Iterator[None]:
        """Refusing a voice as another's is a verdict, so it counts as an attempt."""
        try:
            with self._attempts.reserved(_key(name)):
                yield
        except RefusedError as refusal:
            if refusal.code == "other_voice":
                self.count_attempt(name)
            raise

    def rationed(self, result: Identification) -> Identification:
        """An identification is an attempt on whoever ranks first.

        The others' ratios would guide a guesser too, so they are left out past the same limit.
        These are counted apart, or a busy service would lock out everyone who is often near.
        """
        shown = result.ranking[:1]
        for best in shown:
            self.count_attempt(best.name)
        for other in result.ranking[1:]:
            key = _key(other.name)
            if self._attempts.allows(key) and self._mentions.allows(key):
                self._mentions.count(key)
                shown.append(other)
        return replace(result, ranking=shown)


def _key(name: str) -> str:
    """So that respelling a name buys no more attempts."""
    try:
        return name_key(checked_name(name))
    except VoxkinError as error:
        raise RefusedError(error) from error
