"""detect, train and improve."""

import argparse
from contextlib import ExitStack
from dataclasses import fields
from typing import Any

import numpy as np

from ..errors import InputError, counted
from ..images.write import check_format
from ..objects.detection import check_detection
from ..objects.detectors import CLUSTERINGS, COVERAGE, detect
from ..objects.hue_kmeans import HueKMeans
from ..objects.model import ColorModel
from ..stages.improving import improve
from ..tables import columns
from . import options
from .parser import Parser
from .progress import progress_bar
from .text import show

MOST_LINES = 20


def add_detect(parser: Parser) -> None:
    options.add_source(parser)
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="FILE",
        help="objects as .csv or .json, or an overlay picture; may be repeated",
    )
    parser.add_argument("--save-mask", metavar="FILE", help="write the chosen pixels")
    parser.add_argument("--truth", metavar="MASK", help="report IoU, precision and recall")
    group = parser.add_argument_group("choosing pixels, in one of four ways")
    group.add_argument(
        "-n", type=options.count, help="classes of this slice, by --label or --point"
    )
    group.add_argument("--label", type=options.whole_numbers, metavar="A,B")
    group.add_argument("--point", type=options.numbers, metavar="X,Y")
    group.add_argument("--hue", metavar="NAMES", help="as red,orange; or 1 or 2 for the commonest")
    options.add_hue_ranges(group)
    group.add_argument("--model", metavar="FILE.json", help="from `wardseg train`")
    group.add_argument(
        "--coverage", type=float, metavar="P", help=f"the model's (default: {COVERAGE})"
    )
    group.add_argument(
        "--cluster", choices=CLUSTERINGS, help="one of two classes; by default the inner one"
    )
    group = parser.add_argument_group("the steps of --cluster hue")
    for field in fields(HueKMeans):
        name = "rgb_weights" if field.name == "channel_weights" else field.name
        kind = options.numbers if isinstance(field.default, tuple) else type(field.default)
        group.add_argument(
            f"--{name.replace('_', '-')}",
            type=kind,
            default=field.default,
            help=f"default: {field.default}",
        )
    group = parser.add_argument_group("objects")
    group.add_argument("--min-area", type=options.count, default=1, metavar="PIXELS")
    group.add_argument("--largest", action="store_true", help="keep only the largest")
    group.add_argument("--fill-holes", action="store_true")
    options.add_build_options(parser, pieces=False)


def add_train(parser: Parser) -> None:
    parser.add_argument("images", nargs="+", metavar="IMAGE")
    parser.add_argument("--masks", nargs="+", metavar="MASK", help="one each; else draw polygons")
    parser.add_argument("-o", "--output", required=True, metavar="FILE.json")


def add_improve(parser: Parser) -> None:
    parser.add_argument("source", metavar="IMAGE")
    parser.add_argument("labels", metavar="LABELS", help="a label image")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the new labels")
    options.add_build_options(parser, method=False)


def run_detect(args: argparse.Namespace) -> None:
    for output in args.output:
        check_detection(output)
    options.check_outputs(
        args, [*args.output, *filter(None, [args.save_mask])], [args.truth, args.model]
    )
    if args.save_mask:
        check_format(args.save_mask, (1, 1, 1), np.dtype(np.uint8))
    connectivity, given = args.connectivity or 8, options.given(args)
    if args.method != "connected" and args.superpixels != "connected":
        args.connectivity, _ = None, given.pop("connectivity", None)
    if args.n is None and (extra := given.keys() & set(options.METHOD_OPTIONS)):
        raise InputError(f"{options.flag(min(extra))} belongs with -n")
    if args.coverage is not None and not args.model:
        raise InputError("--coverage belongs with --model")
    steps = HueKMeans(
        args.gamma, args.median, args.neighbors, args.rgb_weights, args.bits, args.trim
    )
    if steps != HueKMeans() and args.cluster != "hue":
        raise InputError("--gamma, --median and the other steps belong with --cluster hue")
    with ExitStack() as stack:
        is_built = args.n is not None or args.image is not None or options.is_saved(args.source)
        found = detect(
            stack.enter_context(options.open_source(args)) if is_built else args.source,
            n=args.n,
            labels=args.label,
            point=args.point,
            hue=args.hue and (int(args.hue) if args.hue.isdecimal() else args.hue.split(",")),
            hue_ranges=dict(args.hue_range),
            model=args.model,
            coverage=COVERAGE if args.coverage is None else args.coverage,
            cluster=steps if args.cluster == "hue" else args.cluster,
            min_area=args.min_area,
            largest=args.largest,
            fill_holes=args.fill_holes,
            connectivity=connectivity,
            workers=args.workers,
            **{} if is_built else given,
        )
        score = found.score(args.truth) if args.truth else {}
        for output in args.output:
            found.save(output)
    if args.save_mask:
        found.save_mask(args.save_mask)
    lines = [
        f"{counted(len(found.objects), 'object')}, {found.share:.2%} of the pixels",
        *_object_lines(found.objects),
    ]
    lines += [f"{name} {value:.3f}" for name, value in score.items()]
    show(args, {"share": found.share, **score, "objects": found.objects}, lines)


def _object_lines(objects: list[dict[str, Any]]) -> list[str]:
    rows = [
        [
            f"{o['area']:,}",
            f"{o['share']:.2%}",
            *(f"{at:.1f}" for at in o["centroid"]),
            *map(str, o["box"]),
            o["hex"] or "",
        ]
        for o in objects[:MOST_LINES]
    ]
    headings = ["area", "share", "x", "y", "left", "top", "right", "bottom", "hex"]
    rest = [f"and {len(objects) - MOST_LINES:,} smaller ones"] * (len(objects) > MOST_LINES)
    return columns([headings, *rows]) + rest if rows else []


def run_train(args: argparse.Namespace) -> None:
    options.check_outputs(args, [args.output], [*args.images, *(args.masks or [])])
    ColorModel.train(args.images, args.masks).save(args.output)
    show(args, {"output": args.output}, [args.output])


def run_improve(args: argparse.Namespace) -> None:
    options.check_outputs(args, [args.output], [args.labels])
    with progress_bar() as progress:
        result = improve(
            args.source, args.labels, workers=args.workers, progress=progress, **options.given(args)
        )
    result.save_labels(args.output)
    change = f"error {result.error_before:.6g} before, {result.error:.6g} after"
    record = {
        "output": args.output,
        "n": result.n,
        "steps": result.steps,
        "error_before": result.error_before,
        "error_after": result.error,
    }
    show(
        args,
        record,
        [f"{args.output}: {counted(result.n, 'class')}, {change}"],
    )
