"""Where a long run does its work, and what it keeps."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from voxkin import parallel
from voxkin.cache import Cache
from voxkin.errors import SettingsError, needing_extra
from voxkin.files import PathLike


@dataclass(frozen=True, kw_only=True)
class Run:
    threads: int | None = None  # by default, one for each core
    scheduler: str | None = None  # a Dask scheduler's address, in place of threads
    cache: PathLike | None = None  # by default `VOXKIN_CACHE`, or the user's cache folder
    skip_bad: bool = False  # go on without recordings that cannot be read
    progress: parallel.Progress | None = None

    @contextmanager
    def started(self) -> Iterator[Cache]:
        if self.threads is not None and self.threads < 1:
            raise SettingsError("a run needs at least one thread")
        cache = Cache.open(self.cache)
        with ExitStack() as stack:
            stack.callback(cache.trim)
            executor: parallel.Executor = parallel.Threads(self.threads)
            if self.scheduler:
                with needing_extra("cluster"):
                    from voxkin.jobs.cluster import connect

                executor = stack.enter_context(connect(self.scheduler))
            stack.enter_context(parallel.running_on(executor, self.progress))
            yield cache
