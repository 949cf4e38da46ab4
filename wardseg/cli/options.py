"""Options that several commands share, and opening the source that they describe."""

import argparse
import os
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from ..errors import InputError
from ..files import check_destination, is_hdf5
from ..hierarchy import Hierarchy, load
from ..images.spaces import SPACES
from ..stages.pipeline import METHODS, build
from .progress import progress_bar

BUILD_OPTIONS = (
    "method",
    "superpixels",
    "n_superpixels",
    "tune",
    "space",
    "channel_weights",
    "mask",
    "page",
    "alpha",
    "weights",
    "balance",
)


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`\n")


def add_command(subparsers: Any, name: str, run: Callable[[argparse.Namespace], None]) -> Parser:
    """Add a command that its function's docstring describes."""
    parser = subparsers.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def count(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 1, not {text!r}")
    return int(text)


def counts(text: str) -> list[int]:
    return list(dict.fromkeys(count(part) for part in text.split(",")))


def whole_numbers(text: str) -> list[int]:
    return [int(part) for part in text.split(",")]


def numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def add_build_options(parser: Parser) -> None:
    group = parser.add_argument_group("building from an image")
    group.add_argument("--method", choices=METHODS, help="default: superpixel, the three stages")
    group.add_argument(
        "--superpixels", metavar="KIND", help="color (default), grid, or a label image"
    )
    group.add_argument("--n-superpixels", type=count, metavar="N", help="how many to make")
    group.add_argument(
        "--mask", metavar="FILE", help="an image that is not zero on the pixels to use"
    )
    group.add_argument(
        "--no-tune",
        dest="tune",
        action="store_false",
        default=None,
        help="the paper's method alone",
    )
    group.add_argument("--page", type=int, metavar="N", help="which page or frame, from 0")
    group.add_argument(
        "--alpha", action="store_true", default=None, help="the last band is transparency"
    )
    group.add_argument("--space", choices=SPACES, help="where distances are measured")
    group.add_argument("--channel-weights", type=numbers, metavar="A,B,C", help="such as 0,1,1")
    group.add_argument("--weights", metavar="FILE", help="an image of each pixel's importance")
    group.add_argument(
        "--balance", type=float, metavar="0..1", help="1 weighs all distinct colours alike"
    )
    group.add_argument("--workers", type=count, metavar="N", help="threads (default: all cores)")


def open_source(args: argparse.Namespace) -> Hierarchy:
    """Load a saved hierarchy, or build one of an image."""
    if not is_hdf5(args.source):
        return build_source(args)
    for name in given(args):
        option = "--" + {"tune": "no-tune"}.get(name, name).replace("_", "-")
        raise InputError(f"{args.source} is built already; give {option} with the image instead")
    return load(args.source)


def build_source(args: argparse.Namespace) -> Hierarchy:
    with progress_bar() as progress:
        return build(args.source, workers=args.workers, progress=progress, **given(args))


def given(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in BUILD_OPTIONS if getattr(args, name) is not None}


def check_outputs(
    args: argparse.Namespace, outputs: Iterable[str], read: Iterable[str] = ()
) -> None:
    """Before any work, refuse outputs that cannot be written or that are among the inputs."""
    inputs = [
        path for path in (args.source, args.mask, args.weights, args.superpixels, *read) if path
    ]
    for output in outputs:
        if check_destination(output).exists() and any(
            os.path.exists(path) and os.path.samefile(path, output) for path in inputs
        ):
            raise InputError(f"{output} is an input; name another file to write")
