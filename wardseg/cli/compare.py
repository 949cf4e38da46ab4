"""compare."""

import argparse
from contextlib import ExitStack

from ..baselines.comparison import AGAINST, compare
from ..baselines.report import check_report
from ..files import is_hdf5
from . import options
from .parser import Parser
from .progress import progress_bar
from .text import show


def add_compare(parser: Parser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="an image or a saved hierarchy")
    parser.add_argument("-n", type=options.counts, help="colours (default: 2,4,8,16)")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help=".html, .png, .svg, .pdf, .csv or .json"
    )
    parser.add_argument(
        "--against",
        type=lambda text: text.split(","),
        action="extend",
        default=[],
        metavar="NAMES",
        help=f"rivals beside k-means, from {', '.join(AGAINST)}",
    )
    parser.add_argument(
        "--labels",
        action="append",
        default=[],
        metavar="FILE",
        help="a label image or quantised picture made elsewhere; may be repeated",
    )
    parser.add_argument("--seeds", type=options.count, default=5, help="runs of each random method")
    options.add_build_options(parser, pieces=False)


def run_compare(args: argparse.Namespace) -> None:
    if args.output:
        check_report(args.output)
        options.check_outputs(args, [args.output], args.labels)
    with ExitStack() as stack:
        is_saved = is_hdf5(args.source)
        comparison = compare(
            stack.enter_context(options.open_source(args)) if is_saved else args.source,
            args.n or ([] if args.labels else [2, 4, 8, 16]),
            against=args.against,
            labels=args.labels,
            seeds=args.seeds,
            workers=args.workers,
            progress=stack.enter_context(progress_bar()),
            **options.given(args),
        )
        if args.output:
            comparison.save(args.output)
    show(args, comparison._record(), str(comparison).split("\n"))
