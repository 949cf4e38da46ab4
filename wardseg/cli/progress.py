"""A progress bar on a terminal, for work that turns out to be long."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ..parallel import Progress

QUIET_SECONDS = 0.4


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """Give a callback for `build`, or None where no one would see the bar."""
    started, bar = time.monotonic(), None

    def show(stage: str, done: float) -> None:
        nonlocal bar
        if time.monotonic() - started < QUIET_SECONDS:
            return
        if bar is None:
            from tqdm import tqdm

            layout = "{desc:<24} {percentage:3.0f}% |{bar}| {elapsed}"
            bar = stack.enter_context(
                tqdm(
                    desc=stage, total=1.0, initial=done, leave=False, miniters=0, bar_format=layout
                )
            )
        bar.desc, bar.n = stage, done
        bar.update(0)

    with ExitStack() as stack:
        yield show if sys.stderr.isatty() else None
