"""What all routes share: the store, the threads that work on it, and the meaning of its errors."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from starlette.exceptions import HTTPException

from voxkin.errors import StoreError, TooLongError, UnknownSpeakerError, VoxkinError
from voxkin.parallel import Threads
from voxkin.service.limits import Attempts, Limits
from voxkin.store.names import checked_name
from voxkin.store.speakers import Store

Result = TypeVar("Result")


class Desk:
    def __init__(self, store: Store, limits: Limits) -> None:
        self.store, self.limits = store, limits
        self._attempts = Attempts(limits.speaker_attempts, "attempts on a speaker")
        self._threads = ThreadPoolExecutor(max(2, Threads().count))

    async def work(self, function: Callable[..., Result], *args: Any, **options: Any) -> Result:
        task = partial(function, *args, **options)
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, task)
        except UnknownSpeakerError as error:
            raise HTTPException(404, str(error)) from error
        except StoreError as error:
            raise HTTPException(503, str(error).removeprefix(f"{self.store.path}: ")) from error
        except VoxkinError as error:
            status = 413 if isinstance(error, TooLongError) else 422
            raise HTTPException(status, str(error)) from error

    def count_attempt(self, name: str) -> None:
        """By the name as the store spells it, so that respelling it buys no more attempts."""
        try:
            self._attempts.count(checked_name(name))
        except VoxkinError as error:
            raise HTTPException(422, str(error)) from error
