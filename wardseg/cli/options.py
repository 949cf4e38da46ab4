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

METHOD_OPTIONS = ("method", "superpixels", "n_superpixels", "tune", "connectivity")
IMAGE_OPTIONS = ("space", "channel_weights", "mask", "page", "alpha", "weights", "balance")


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


def add_hue_ranges(parser: Any) -> None:
    def hue_range(text: str) -> tuple[str, tuple[float, float]]:
        name, degrees = text.split("=")
        start, stop = map(float, degrees.split(":"))
        return name, (start, stop)

    parser.add_argument(
        "--hue-range",
        type=hue_range,
        action="append",
        default=[],
        metavar="NAME=FROM:TO",
        help="the hues that a name stands for, in degrees; may be repeated",
    )


def add_build_options(parser: Parser, method: bool = True) -> None:
    add = parser.add_argument_group("building from an image").add_argument
    if method:
        add("--method", choices=METHODS, help="default: superpixel, the three stages")
        add(
            "--superpixels",
            metavar="KIND",
            help="color (default), grid, connected, or a label image",
        )
        add("--n-superpixels", type=count, metavar="N", help="how many to make")
        add("--no-tune", dest="tune", action="store_false", default=None, help="leave out tuning")
        add("--connectivity", type=int, choices=(4, 8), help="8: pixels touch at corners too")
    add("--mask", metavar="FILE", help="an image that is not zero on the pixels to use")
    add("--page", type=int, metavar="N", help="which page or frame, from 0")
    add("--alpha", action="store_true", default=None, help="the last band is transparency")
    add("--space", choices=SPACES, help="where distances are measured")
    add("--channel-weights", type=numbers, metavar="A,B,C", help="such as 0,1,1")
    add("--weights", metavar="FILE", help="an image of each pixel's importance")
    add("--balance", type=float, metavar="0..1", help="1 weighs all distinct colours alike")
    add("--workers", type=count, metavar="N", help="threads (default: all cores)")


def flag(name: str) -> str:
    return "--" + {"tune": "no-tune"}.get(name, name).replace("_", "-")


def open_source(args: argparse.Namespace) -> Hierarchy:
    """Load a saved hierarchy, or build one of an image."""
    if not is_hdf5(args.source):
        return build_source(args)
    for name in given(args):
        raise InputError(
            f"{args.source} is built already; give {flag(name)} with the image instead"
        )
    return load(args.source)


def build_source(args: argparse.Namespace) -> Hierarchy:
    with progress_bar() as progress:
        return build(args.source, workers=args.workers, progress=progress, **given(args))


def given(args: argparse.Namespace) -> dict[str, Any]:
    return {
        name: getattr(args, name)
        for name in METHOD_OPTIONS + IMAGE_OPTIONS
        if getattr(args, name, None) is not None
    }


def check_outputs(
    args: argparse.Namespace, outputs: Iterable[str], read: Iterable[str] = ()
) -> None:
    """Before any work, refuse outputs that cannot be written or that are among the inputs."""
    inputs = [
        path
        for path in (*map(vars(args).get, ("source", "mask", "weights", "superpixels")), *read)
        if path
    ]
    targets = set()
    for output in outputs:
        if (target := check_destination(output)) in targets:
            raise InputError(f"{output} is named twice; give each output its own file")
        targets.add(target)
        if target.exists() and any(
            os.path.exists(path) and os.path.samefile(path, output) for path in inputs
        ):
            raise InputError(f"{output} is an input; name another file to write")
