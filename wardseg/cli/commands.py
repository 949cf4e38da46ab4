"""build, slice, palette, view and info."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..approximation import Approximation
from ..errors import InputError
from ..hierarchy import Hierarchy, load
from ..images.write import WRITERS
from ..palettes import check_palette
from . import options
from .text import describe, palette_lines, show

REFINE_HELP = "lower the error further; results for different N are then not nested"


def register(subparsers: Any) -> None:
    parser = options.add_command(subparsers, "build", run_build)
    parser.add_argument("source", metavar="IMAGE")
    parser.add_argument("-o", "--output", required=True, metavar="FILE.h5")
    options.add_build_options(parser)

    parser = options.add_command(subparsers, "slice", run_slice)
    parser.add_argument("source", metavar="SOURCE", help="an image or a saved hierarchy")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("-n", type=options.counts, help="colours: one number, or several as 2,4,16")
    size.add_argument("--psnr", type=float, metavar="DB", help="the fewest colours that reach this")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="{n} stands for N")
    parser.add_argument("--edits", metavar="FILE.json", help="replay edits saved by the explorer")
    parser.add_argument(
        "--despeckle", type=options.count, metavar="PIXELS", help="absorb smaller regions"
    )
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--labels", action="store_true", help="write each pixel's class as a number")
    kind.add_argument(
        "--false-color", action="store_true", help="paint classes in contrasting colours"
    )
    kind.add_argument(
        "--masks", action="store_true", help="one mask per class; {label} stands for it"
    )
    parser.add_argument("--refine", action="store_true", help=REFINE_HELP)
    options.add_build_options(parser)

    parser = options.add_command(subparsers, "palette", run_palette)
    parser.add_argument("source", metavar="SOURCE", help="an image or a saved hierarchy")
    parser.add_argument("-n", type=options.count, required=True, help="colours")
    parser.add_argument("-o", "--output", metavar="FILE", help=".csv, .json, .gpl, .css or .png")
    options.add_hue_ranges(parser)
    parser.add_argument("--refine", action="store_true", help=REFINE_HELP)
    options.add_build_options(parser)

    parser = options.add_command(subparsers, "view", run_view)
    parser.add_argument("source", metavar="SOURCE", help="an image or a saved hierarchy")
    parser.add_argument("-n", type=options.count, default=8, help="colours to start with")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="save a .png or an .html page instead"
    )
    parser.add_argument(
        "--bands", type=options.whole_numbers, metavar="R,G,B", help="channels to show, from 0"
    )
    options.add_build_options(parser)

    parser = options.add_command(subparsers, "info", run_info)
    parser.add_argument("source", metavar="FILE.h5")


def run_build(args: argparse.Namespace) -> None:
    """Cluster an image's pixels into one hierarchy, and save it."""
    options.check_outputs(args, [args.output])
    if Path(args.output).suffix.lower() in (*WRITERS, ".jpg", ".jpeg"):
        raise InputError(
            f"{args.output}: a hierarchy is HDF5, so name a .h5; `slice` makes pictures"
        )
    hierarchy = options.build_source(args)
    hierarchy.save(args.output)
    line = f"{args.output}: {hierarchy.n_pixels:,} pixels in {hierarchy.n_leaves:,} leaves"
    show(args, {"output": args.output, **hierarchy.info()}, [line])


def run_slice(args: argparse.Namespace) -> None:
    """Paint the image in N colours, or write its labels or masks."""
    if not (args.n or args.edits or args.psnr is not None):
        raise InputError("say how many colours, with -n, --psnr or --edits")
    if len(args.n or ()) > 1 and "{n}" not in args.output:
        raise InputError("several values of -n need {n} in the output's name, as in 'out-{n}.png'")
    if args.masks and "{label}" not in args.output:
        raise InputError("--masks needs {label} in the output's name, as in 'mask-{label}.png'")
    options.check_outputs(args, [_named(args.output, n) for n in args.n or ()])
    records: list[dict[str, Any]] = []
    with options.open_source(args) as hierarchy:
        for n, start in _starts(args, hierarchy):
            result = start.refine() if args.refine else start
            result = result.despeckle(args.despeckle) if args.despeckle else result
            _save(args, result, _named(args.output, n))
            records.insert(
                0,
                {
                    "output": _named(args.output, n),
                    "n": result.n,
                    "error": result.error,
                    "psnr": result.psnr,
                },
            )
    show(
        args, records, ["{output}: {n:,} classes, PSNR {psnr:.2f} dB".format(**r) for r in records]
    )


def _save(args: argparse.Namespace, result: Approximation, path: str) -> None:
    paths = (
        [path.replace("{label}", str(label)) for label in range(result.n)] if args.masks else [path]
    )
    options.check_outputs(args, paths, [args.edits])
    if args.masks:
        for label, name in enumerate(paths):
            result.save_mask(name, label)
    elif args.labels or args.false_color:
        result.save_labels(path, false_color=args.false_color)
    else:
        result.save(path)


def _starts(args: argparse.Namespace, hierarchy: Hierarchy) -> Iterator[tuple[int, Approximation]]:
    """Each approximation that is asked for, with the N for its file's name."""
    if args.edits:
        result = hierarchy.replay(args.edits)
        assert result._recipe is not None
        if args.psnr is not None or args.n not in (None, [result._recipe.n], [result.n]):
            raise InputError(
                f"{args.edits} starts from {result._recipe.n} colours; leave out -n and --psnr"
            )
        yield result.n, result
    else:
        # A format that holds the largest holds them all.
        for n in sorted(args.n or [hierarchy.slice(psnr=args.psnr).n], reverse=True):
            yield n, hierarchy.slice(n)


def _named(pattern: str, n: int) -> str:
    return pattern.replace("{n}", str(n))


def run_palette(args: argparse.Namespace) -> None:
    """List N colours with their shares of the image."""
    if args.output:
        check_palette(args.output)
        options.check_outputs(args, [args.output])
    with options.open_source(args) as hierarchy:
        result = hierarchy.slice(args.n).refine() if args.refine else hierarchy.slice(args.n)
    if args.output:
        result.save_palette(args.output, dict(args.hue_range))
    table = result.table(dict(args.hue_range))
    families = result.families(dict(args.hue_range)) if table[0]["name"] else []
    show(args, table, palette_lines(table, families))


def run_view(args: argparse.Namespace) -> None:
    """Explore every N in a window."""
    from ..viewer.launch import check_target

    check_target(args.output)
    options.check_outputs(args, [args.output] if args.output else [])
    with options.open_source(args) as hierarchy:
        hierarchy.view(args.n, bands=args.bands, path=args.output)
    show(args, {"output": args.output}, [args.output] if args.output else [])


def run_info(args: argparse.Namespace) -> None:
    """Describe a saved hierarchy."""
    with load(args.source) as hierarchy:
        info = hierarchy.info()
    show(args, info, describe(info))
