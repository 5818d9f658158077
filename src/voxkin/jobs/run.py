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
    """Where a long run does its work, and what it keeps.

    Attributes
    ----------
    threads : int, optional
        By default, one for each core. The number changes no result but a network's weights.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers take the place of the threads.
    cache : path, optional
        The cache's folder. By default it is `$VOXKIN_CACHE`, or the user's cache folder.
    skip_bad : bool
        Go on without the recordings that cannot be read.
    progress : callable, optional
        Called with the name of a stage, its items done, and its items in all.
    """

    threads: int | None = None
    scheduler: str | None = None
    cache: PathLike | None = None
    skip_bad: bool = False
    progress: parallel.Progress | None = None

    @contextmanager
    def started(self) -> Iterator[Cache]:
        """Start the workers for a block, and trim the cache after it.

        Yields
        ------
        Cache
            The run's cache.
        """
        if self.threads is not None and self.threads < 1:
            raise SettingsError("a run needs at least one thread")
        cache = Cache.open(self.cache)
        with ExitStack() as stack:
            stack.callback(cache.trim)
            executor: parallel.Executor = parallel.Threads(self.threads)
            if self.scheduler:
                with needing_extra("cluster"):
                    from voxkin.jobs.dask_executor import connect

                executor = stack.enter_context(connect(self.scheduler))
            stack.enter_context(parallel.running_on(executor, self.progress))
            yield cache
