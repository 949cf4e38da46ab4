"""The ``wardseg`` command: arguments in, library calls, text out."""

import io
import logging
import os
import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import WardsegError
from . import commands, compare, objects
from .options import Parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    parser = Parser(
        prog="wardseg",
        description="Cluster every pixel of an image once, then take any number of colours.",
    )
    parser.add_argument("--version", action="version", version=f"wardseg {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (commands, compare, objects):
        module.register(subparsers)
    logging.disable()  # decoders log what the error line says again
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    args = parser.parse_args(argv)
    try:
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
    print("wardseg:", " ".join(message.splitlines()), file=sys.stderr)
    return status
