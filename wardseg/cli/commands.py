"""build, palette, view and info."""

import argparse
from pathlib import Path

from ..errors import InputError
from ..hierarchy import load
from ..images.write import WRITERS
from ..results.palettes import check_palette
from . import options
from .parser import Parser
from .text import describe, palette_lines, show


def add_build(parser: Parser) -> None:
    parser.add_argument("source", nargs="+", metavar="IMAGE", help="one, several, or a folder")
    parser.add_argument("-o", "--output", required=True, metavar="FILE.h5")
    options.add_build_options(parser)


def add_palette(parser: Parser) -> None:
    options.add_source(parser)
    parser.add_argument("-n", type=options.count, required=True, help="colours")
    parser.add_argument("-o", "--output", metavar="FILE", help=".csv, .json, .gpl, .css or .png")
    options.add_hue_ranges(parser)
    options.add_refine(parser)
    options.add_build_options(parser)


def add_view(parser: Parser) -> None:
    options.add_source(parser)
    parser.add_argument("-n", type=options.count, default=8, help="colours to start with")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="save a .png or an .html page instead"
    )
    parser.add_argument(
        "--bands", type=options.whole_numbers, metavar="R,G,B", help="channels to show, from 0"
    )
    options.add_build_options(parser)


def add_info(parser: Parser) -> None:
    parser.add_argument("source", metavar="FILE.h5")


def run_build(args: argparse.Namespace) -> None:
    args.source = args.source[0] if len(args.source) == 1 else args.source
    options.check_outputs(args, [args.output])
    if Path(args.output).suffix.lower() in (*WRITERS, ".jpg", ".jpeg"):
        raise InputError(
            f"{args.output}: a hierarchy is HDF5, so name a .h5; `slice` makes pictures"
        )
    with options.build_source(args, args.output) as hierarchy:
        line = f"{args.output}: {hierarchy.n_pixels:,} pixels"
        line += f" of {len(hierarchy):,} images" * (len(hierarchy) > 1)
        line += f" in {hierarchy.n_leaves:,} leaves" + ", not lossless" * (not hierarchy.lossless)
        show(args, {"output": args.output, **hierarchy.info()}, [line])


def run_palette(args: argparse.Namespace) -> None:
    if args.output:
        check_palette(args.output)
        options.check_outputs(args, [args.output])
    with options.open_source(args) as hierarchy:
        result = hierarchy.slice(args.n).refine() if args.refine else hierarchy.slice(args.n)
        table = result.table(dict(args.hue_range))
    if args.output:
        result.save_palette(args.output, dict(args.hue_range))
    families = result.families(dict(args.hue_range)) if table[0]["name"] else []
    show(args, table, palette_lines(table, families))


def run_view(args: argparse.Namespace) -> None:
    from ..viewer.launch import check_target

    check_target(args.output)
    options.check_outputs(args, [args.output] if args.output else [])
    with options.open_source(args) as hierarchy:
        hierarchy.view(args.n, bands=args.bands, path=args.output)
    show(args, {"output": args.output}, [args.output] if args.output else [])


def run_info(args: argparse.Namespace) -> None:
    with load(args.source) as hierarchy:
        info = hierarchy.info()
    show(args, info, describe(info))
