"""Options that several commands share, and opening the source that they describe."""

import argparse
import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .. import files
from ..building import build, scratch_file
from ..errors import InputError
from ..files import PathLike, is_hdf5
from ..hierarchy import Hierarchy, load
from ..images.read import scan
from ..images.spaces import SPACES
from ..piecewise.cluster import connected
from ..piecewise.members import files_of, list_members
from ..stages.pipeline import METHODS
from .parser import Parser
from .progress import progress_bar

METHOD_OPTIONS = ("method", "superpixels", "n_superpixels", "tune", "connectivity")
IMAGE_OPTIONS = ("space", "channel_weights", "mask", "page", "alpha", "weights", "balance")
PIECE_OPTIONS = ("max_leaves", "skip_unreadable")
HELD_BYTES = 700 << 20  # of an image, its decoder's copy and its index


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


def add_build_options(parser: Parser, method: bool = True, pieces: bool = True) -> None:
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
    add(
        "--mask", metavar="FILE", help="not zero on the pixels to use; {name} stands for an image's"
    )
    add("--page", type=int, metavar="N", help="which page or frame, from 0")
    add("--alpha", action="store_true", default=None, help="the last band is transparency")
    add("--space", choices=SPACES, help="where distances are measured")
    add("--channel-weights", type=numbers, metavar="A,B,C", help="such as 0,1,1")
    add("--weights", metavar="FILE", help="an image of each pixel's importance")
    add("--balance", type=float, metavar="0..1", help="1 weighs all distinct colours alike")
    add_workers(add)
    if method and pieces:
        add("--max-leaves", type=count, metavar="N", help="past N distinct values, use fine cells")
        add_skipping(add)
        add("--scheduler", metavar="ADDRESS", help="of a Dask cluster that reads the pieces")


def add_source(parser: Parser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="an image, a folder, or a saved hierarchy")
    parser.add_argument("--image", metavar="NAME", help="one image of a collection; or its number")


def add_refine(parser: Parser) -> None:
    text = "lower the error further; results for different N are then not nested"
    parser.add_argument("--refine", action="store_true", help=text)


def add_workers(add: Callable) -> None:
    add("--workers", type=count, metavar="N", help="threads (default: all cores)")


def add_skipping(add: Callable) -> None:
    add("--skip-unreadable", action="store_true", default=None, help="name such images, and go on")


def flag(name: str) -> str:
    return "--" + {"tune": "no-tune"}.get(name, name).replace("_", "-")


@contextmanager
def open_source(args: argparse.Namespace) -> Iterator[Hierarchy]:
    """Load a saved hierarchy, or build one; and see it on the image that is asked for."""
    with ExitStack() as stack:
        if is_saved(args.source):
            for name in given(args) | ({"scheduler": 0} if vars(args).get("scheduler") else {}):
                raise InputError(
                    f"{args.source} is built already; give {flag(name)} with the image instead"
                )
            hierarchy = load(args.source, workers=args.workers)
        else:
            is_huge = not os.path.isdir(args.source) and _is_huge(args)
            hierarchy = build_source(args, stack.enter_context(scratch_file()) if is_huge else None)
        stack.enter_context(hierarchy)
        image = vars(args).get("image")
        yield hierarchy if image is None else _member(hierarchy, image)


def _member(hierarchy: Hierarchy, name: str) -> Hierarchy:
    """By name; by name without its suffix; or by number, unless names are numbers."""
    stems = list(map(files.without_suffix, sources := hierarchy.sources))
    if name not in sources and stems.count(name) == 1:
        return hierarchy[stems.index(name)]
    is_number = name.isdecimal() and int(name) < len(stems) and not any(map(str.isdecimal, stems))
    return hierarchy[int(name) if is_number else name]


def is_saved(source: str) -> bool:
    return not os.path.isdir(source) and is_hdf5(source)


def _is_huge(args: argparse.Namespace) -> bool:
    """Whether the image is worth reading twice and indexing on disk, to save memory."""
    found = scan(args.source, vars(args).get("page"))
    return found is not None and found.size * (2 * found.pixel_bytes + 4) > HELD_BYTES


def build_source(args: argparse.Namespace, out: PathLike | None) -> Hierarchy:
    with progress_bar() as progress, connected(vars(args).get("scheduler")) as client:
        return build(
            args.source,
            out=out,
            workers=args.workers,
            executor=client,
            progress=progress,
            **given(args),
        )


def given(args: argparse.Namespace) -> dict[str, Any]:
    return {
        name: getattr(args, name)
        for name in METHOD_OPTIONS + IMAGE_OPTIONS + PIECE_OPTIONS
        if getattr(args, name, None) is not None
    }


def inputs(args: argparse.Namespace, read: Iterable[object] = ()) -> set[Hashable]:
    """What no output may replace: the files that the options name, some more, and originals."""
    named = [*map(vars(args).get, ("weights", "superpixels", "edits")), *read]
    if "source" in args:
        with warnings.catch_warnings(action="ignore"):  # the build gives them
            named += files_of(list_members(args.source, vars(args).get("mask"), False, None))
    found = files.identities(named)
    source = vars(args).get("source")
    if isinstance(source, str) and os.path.isfile(source) and is_saved(source):
        from ..storage.loading import originals_of

        found |= originals_of(source)
    return found


def check_outputs(args: argparse.Namespace, outputs: Iterable[str], read: Iterable = ()) -> None:
    files.check_outputs(outputs, inputs(args, read))
