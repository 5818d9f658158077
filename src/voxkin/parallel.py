"""Ordered map and reduce. The maths calls `each` and `total`; the caller chooses where they run."""

import operator
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import reduce
from typing import Protocol

from threadpoolctl import threadpool_limits

from voxkin import interrupts

type Progress = Callable[[str, int, int], None]  # the stage, items done, items in all


class Executor(Protocol):
    """Where maps run."""

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Results in the order of the items, so that sums do not depend on the workers."""


class Threads:
    """Threads of this process, one for each usable core unless told otherwise."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or os.process_cpu_count() or 1

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Results in the order of the items."""
        if self.count == 1 or len(items) == 1:
            yield from map(function, items)
            return
        pool = ThreadPoolExecutor(self.count)
        try:
            submitted = (pool.submit(function, item) for item in items)
            yield from in_order(submitted, ahead=8 * self.count)
        finally:
            pool.shutdown(cancel_futures=True)


def in_order[Result](futures: Iterator[Future[Result]], ahead: int) -> Iterator[Result]:
    """Draw futures only so far ahead of their results, which bounds the memory that they hold."""
    pending: deque[Future[Result]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) >= ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


# Workers do not inherit these, so work that is nested in a map runs serially.
_executor: ContextVar[Executor | None] = ContextVar("executor", default=None)
_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def running_on(
    executor: Executor | None = None, progress: Progress | None = None
) -> Iterator[None]:
    """Run the block's maps on `executor`: by default the enclosing block's, or else all cores."""
    chosen = _executor.set(executor or _executor.get() or Threads())
    reporting = _progress.set(progress or _progress.get())
    try:
        with interrupts.deferred():  # it finds the libraries through a callback
            limits = threadpool_limits(1, "blas")  # one level of threading, one order of summing
        with limits:
            yield
    finally:
        _executor.reset(chosen)
        _progress.reset(reporting)


def thread_count() -> int:
    """How many threads the run may use in this process, for a library that has its own."""
    executor = _executor.get()
    return (executor if isinstance(executor, Threads) else Threads()).count


def report(stage: str, done: int, count: int) -> None:
    """Tell the run's progress callback, if it has one."""
    if stage and (progress := _progress.get()):
        progress(stage, done, count)


def steps(count: int, stage: str) -> Iterator[int]:
    """`range(count)`, with progress."""
    for step in range(count):
        yield step
        report(stage, step + 1, count)


def each[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], stage: str = ""
) -> Iterator[Result]:
    """Map in order. For a cluster's sake, the function and the items must be picklable."""
    executor = _executor.get()
    results = executor.map(function, items) if executor else map(function, items)
    for done, result in enumerate(results, 1):
        report(stage, done, len(items))
        yield result


def prefetched[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """Map in order, computing each result while the caller is busy with the one before."""
    with ThreadPoolExecutor(1) as pool:
        submitted = (pool.submit(copy_context().run, function, item) for item in items)
        yield from in_order(submitted, ahead=2)


def total[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], stage: str = ""
) -> Result:
    """Map, and add up the results in order."""
    return reduce(operator.add, each(function, items, stage))


def batches[Item](items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    """Consecutive runs of `size` items. The last may be shorter."""
    return [items[start : start + size] for start in range(0, len(items), size)]
