"""The one place that decides how work is spread over threads, reported and interrupted."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from .errors import checked_count

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, float], object]


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Team:
    """The calling thread and ``workers - 1`` others, for the length of a ``with`` block.

    No threads outlive the block, so a forked child inherits none. How work is divided must never
    depend on `workers` where that could change a result.

    Parameters
    ----------
    workers : int, optional
        All usable cores by default.
    progress : callable, optional
        Called in the calling thread with a stage's name and the share of it that is done.
    """

    def __init__(self, workers: int | None = None, progress: Progress | None = None) -> None:
        self.workers = usable_cores() if workers is None else checked_count(workers, "workers")
        self._progress = progress
        self._leader = threading.get_ident()
        self._failed = False
        self._pool = ThreadPoolExecutor(self.workers, "wardseg")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._failed = True
        self._pool.shutdown(cancel_futures=True)

    def tick(self) -> None:
        """Give long work a chance to stop: Ctrl-C raises here, and so does another's failure."""
        if self._failed and threading.get_ident() != self._leader:
            raise CancelledError

    def report(self, stage: str | None, done: float) -> None:
        """Pass progress on, if the stage has a name and this is the calling thread."""
        if self._progress and stage and threading.get_ident() == self._leader:
            self._progress(stage, done)

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], stage: str | None = None
    ) -> list[Result]:
        """Run a task on every item, and give the results in the items' order."""
        results: dict[int, Result] = {}
        queue = iter(range(len(items)))

        def work() -> None:
            for k in queue:
                self.tick()
                results[k] = task(items[k])
                self.report(stage, len(results) / len(items))

        self.report(stage, 0.0)
        others = [self._pool.submit(work) for _ in range(min(self.workers, len(items)) - 1)]
        work()
        for other in others:
            if not other.cancel():
                other.result()
        self.report(stage, 1.0)
        return [results[k] for k in range(len(items))]

    def stream(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """As `map`, but few items and results are in memory at once."""
        if self.workers == 1:
            return map(task, items)
        return in_order(lambda item: self._pool.submit(task, item), items, self.workers + 1)


def in_order(submit: Callable[[Item], Any], items: Iterable[Item], ahead: int) -> Iterator[Any]:
    """The results of the futures that ``submit`` gives, with only so many of them at a time."""
    waiting: deque = deque()
    try:
        for item in items:
            waiting.append(submit(item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def spans(length: int, step: int) -> list[slice]:
    """Cut ``range(length)`` into slices of at most ``step``."""
    step = max(step, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
