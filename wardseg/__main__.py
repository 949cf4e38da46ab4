"""The ``wardseg`` command as a process of its own; also ``python -m wardseg``."""

import gc
import os
import sys

from .cli import main


def run() -> int:
    # Once NumPy is imported, its idle threads would spin on the cores that a build needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    status = main()
    gc.freeze()  # spares a search of all the modules for garbage at exit
    return status


if __name__ == "__main__":
    sys.exit(run())
