"""The ``wardseg`` command as a process of its own; also ``python -m wardseg``."""

import gc
import os
import sys

from .cli import main


def run() -> int:
    # Once NumPy is imported, its idle threads would spin on the cores that a build needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Searching the modules for garbage, as they load and at exit, is a tenth of a small job.
    gc.set_threshold(20_000)
    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(run())
