"""Running tasks on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from ..errors import WardsegError
from ..parallel import in_order

AHEAD = 2  # tasks for each of the cluster's threads


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of the scheduler at an address, if one is given."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise WardsegError("a scheduler needs Dask: `pip install 'dask[distributed]'`") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WardsegError(f"no Dask scheduler answers at {address} ({error})") from None
    with client:
        yield client


def stream(client: Any, task: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """As `Team.stream`. The task, which may hold a large table, travels to each worker once."""
    import dask
    from distributed import KilledWorker
    from distributed.client import ClosedClientError

    def submit(function: Callable, *futures: Any) -> Any:
        # Inside a partial, Dask neither hashes the arguments nor takes tuples for its own tasks.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return client.submit(function, *futures, pure=False)

    try:
        # Unlike scattered data, a task's result is made again if its worker dies.
        shared = submit(partial(_share, task))
        ahead = AHEAD * max(sum(client.nthreads().values()), 1)
        yield from in_order(lambda item: submit(partial(_run, item), shared), items, ahead)
    except WardsegError:
        raise
    except (KilledWorker, ClosedClientError, CancelledError, OSError, ImportError) as error:
        raise WardsegError(
            f"the Dask cluster failed ({error}); its workers need wardseg and enough memory"
        ) from error


def _share(task: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return task


def _run(item: Any, task: Callable[[Any], Any]) -> Any:
    return task(item)
