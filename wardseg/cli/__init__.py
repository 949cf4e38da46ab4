"""The ``wardseg`` command: arguments in, library calls, text out."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence

from ..errors import WardsegError, WardsegWarning
from .parser import parse
from .text import printable


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    logging.disable()  # decoders log what the error line says again
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    args = parse(sys.argv[1:] if argv is None else argv)
    try:
        with warnings.catch_warnings(action="always", category=WardsegWarning):
            warnings.showwarning = lambda message, *_, **__: _say(str(message))
            args.run(args)
        sys.stdout.flush()
    except WardsegError as error:
        return _fail(str(error), 1)
    except MemoryError:
        return _fail("out of memory; close other programs, or use a smaller image", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(str(error), 1)
    return 0


def _fail(message: str, status: int) -> int:
    _say(message)
    return status


def _say(message: str) -> None:
    print("wardseg:", printable(" ".join(message.splitlines())), file=sys.stderr)
