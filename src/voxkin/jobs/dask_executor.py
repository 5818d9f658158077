"""The executor for a Dask cluster. Workers read recordings and the cache by their shared paths."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from distributed import Client, KilledWorker
from threadpoolctl import threadpool_limits

from voxkin.errors import VoxkinError
from voxkin.parallel import in_order

_WAIT_SECONDS = 30


class DaskExecutor:
    """An `Executor` on a Dask client's workers."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Results in the order of the items."""
        client, name = self._client, f"voxkin-{secrets.token_hex(8)}"
        # The function holds the model. As a task's result it is sent to each worker once, and
        # unlike scattered data it is made again if the worker that held it dies.
        shared = client.submit(_unbox, _Box(function), key=name)
        submitted = (
            client.submit(_apply, shared, _Box(item), key=(name, number), priority=-number)
            for number, item in enumerate(items)
        )
        yield from in_order(submitted, ahead=4 * max(1, sum(client.nthreads().values())))


@contextmanager
def connect(address: str) -> Iterator[DaskExecutor]:
    """The executor for the scheduler at an address, once it has a worker."""
    try:
        client = Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise VoxkinError(f"{address}: no Dask scheduler answers there") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
            yield DaskExecutor(client)
        except (TimeoutError, KilledWorker) as error:
            raise VoxkinError(f"{address}: the cluster cannot do the work: {error}") from error


class _Box:
    """Keeps Dask from looking inside an argument for tasks of its own."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unbox(box: _Box) -> Any:
    return box.value


def _apply[Result](function: Callable[[Any], Result], item: _Box) -> Result:
    threadpool_limits(1, "blas")  # as on one machine, or sums would be rounded differently
    return function(item.value)
