"""slice, apply and areas: the commands that write classes, for one image or for many."""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..approximation import Approximation
from ..errors import InputError, WardsegError, WardsegWarning, counted
from ..files import check_outputs, file_stems
from ..hierarchy import Hierarchy
from ..piecewise.members import Member, files_of, list_members
from ..results.destinations import destinations, is_for_each
from ..tables import check_records, save_records
from . import options
from .parser import Parser
from .text import area_lines, show


def add_slice(parser: Parser) -> None:
    _add_classes(parser, "colours: one number, or several as 2,4,16")
    _add_pictures(parser, required=True)
    options.add_build_options(parser)


def add_areas(parser: Parser) -> None:
    _add_classes(parser, "classes")
    parser.add_argument("-o", "--output", metavar="FILE", help=".csv or .json")
    options.add_hue_ranges(parser)
    options.add_build_options(parser)


def add_apply(parser: Parser) -> None:
    _add_classes(parser, "classes")
    parser.add_argument("images", nargs="+", metavar="IMAGE", help="new images, or a folder")
    _add_pictures(parser, required=False)
    add = parser.add_argument
    add("--areas", metavar="FILE", help="a .csv or .json of image by class")
    add("--far", type=float, metavar="DISTANCE", help="from which a colour counts as far off")
    add("--mask", metavar="FILE", help="of the new images; {name} stands for each one's")
    add("--page", type=int, metavar="N", help="of the new images, from 0")
    add("--alpha", action="store_true", help="their last band is transparency")
    options.add_skipping(add)
    options.add_workers(add)


def _add_classes(parser: Parser, meaning: str) -> None:
    options.add_source(parser)
    size = parser.add_mutually_exclusive_group()
    size.add_argument("-n", type=options.counts, help=meaning)
    size.add_argument("--psnr", type=float, metavar="DB", help="the fewest colours that reach this")
    parser.add_argument("--edits", metavar="FILE.json", help="replay edits saved by the explorer")
    options.add_refine(parser)


def _add_pictures(parser: Parser, required: bool) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        required=required,
        metavar="FILE",
        help="{n} stands for N; for several images, a folder, or {name} stands for each",
    )
    add("--despeckle", type=options.count, metavar="PIXELS", help="absorb smaller regions")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--labels", action="store_true", help="write each pixel's class as a number")
    add("--false-color", action="store_true", help="paint classes in contrasting colours")
    add("--masks", action="store_true", help="one mask per class; {label} stands for it")


def run_slice(args: argparse.Namespace) -> None:
    _check_classes(args, several=True)
    _check_pictures(args)
    records: list[dict[str, Any]] = []
    with options.open_source(args) as hierarchy:
        inputs = options.inputs(args)
        for n, result in _results(args, hierarchy):
            output = _named(args.output, n)
            if args.despeckle and len(result) > 1:  # each image then has an error of its own
                destinations(output.replace("{label}", "0"), result, n)  # refuses before any work
                each = (one.despeckle(args.despeckle) for one in result)
                records[:0] = [_record(_save(args, one, output, inputs)[0], one) for one in each]
            else:
                result = result.despeckle(args.despeckle) if args.despeckle else result
                _save(args, result, output, inputs)
                records.insert(0, _record(output, result))
    lines = [f"{r['output']}: {counted(r['n'], 'class')}, PSNR {r['psnr']:.2f} dB" for r in records]
    show(args, records, lines)


def _record(output: str, result: Approximation) -> dict[str, Any]:
    return {"output": output, "n": result.n, "error": result.error, "psnr": result.psnr}


def run_areas(args: argparse.Namespace) -> None:
    _check_classes(args)
    if args.output:
        check_records(args.output)
        options.check_outputs(args, [args.output])
    with options.open_source(args) as hierarchy:
        ((_, result),) = _results(args, hierarchy)
        records = result.areas(dict(args.hue_range))
    if args.output:
        save_records(args.output, records)
    line = f"{args.output}: {counted(len(result), 'image')} in {counted(result.n, 'class')}"
    show(args, records, [line] if args.output else area_lines(records, result.n))


def run_apply(args: argparse.Namespace) -> None:
    _check_classes(args)
    members = list_members(args.images, args.mask, args.alpha, args.page)
    inputs = options.inputs(args, files_of(members))
    if args.output:
        _check_pictures(args)
        if len(members) > 1 and not is_for_each(args.output, is_collection=True):
            raise InputError(f"{args.output} is one file; name a folder, or use {{name}}")
    if args.areas:
        check_records(args.areas)
        check_outputs([args.areas], inputs)
    plain = argparse.Namespace(source=args.source, image=args.image, workers=args.workers)
    records, areas = [], []
    with options.open_source(plain) as hierarchy:
        ((n, classes),) = _results(args, hierarchy)
        for member, stem in zip(members, file_stems([m.name for m in members]), strict=True):
            if (result := _applied(args, classes, member)) is None:
                continue
            image = replace(result._image, names=(member.name, stem))
            result, far = Approximation(image, result._partition), {"far_share": result.far_share}
            files = _save(args, result, _named(args.output, n), inputs) if args.output else []
            areas += [row | far for row in result.areas()]
            records.append({"image": member.name, **far, "psnr": result.psnr, "outputs": files})
    if not records:
        raise WardsegError("none of the images could be read")
    if args.areas:
        save_records(args.areas, areas)
    line = "{image}: {far_share:.2%} of the pixels are far from every known colour"
    show(args, records, [line.format(**record) for record in records])


def _applied(args: argparse.Namespace, classes: Approximation, new: Member) -> Approximation | None:
    try:
        result = classes.apply(
            new.source, mask=new.mask, alpha=new.alpha, page=new.page, far=args.far
        )
    except WardsegError as error:
        reason = str(error) if Path(new.name).name in str(error) else f"{new.name}: {error}"
        if not args.skip_unreadable:
            raise WardsegError(reason) from error
        warnings.warn(f"skipped {reason}", WardsegWarning, 1)
        return None
    return result.despeckle(args.despeckle) if args.despeckle else result


def _check_classes(args: argparse.Namespace, several: bool = False) -> None:
    if not (args.n or args.edits or args.psnr is not None):
        raise InputError("say how many colours, with -n, --psnr or --edits")
    if len(args.n or ()) > 1 and not several:
        raise InputError("give one number with -n")


def _check_pictures(args: argparse.Namespace) -> None:
    is_folder = is_for_each(args.output, is_collection=True) and "{name}" not in args.output
    if len(args.n or ()) > 1 and "{n}" not in args.output and not is_folder:
        raise InputError("several values of -n need {n} in the output's name, as in 'out-{n}.png'")
    if args.masks and "{label}" not in args.output:
        raise InputError("--masks needs {label} in the output's name, as in 'mask-{label}.png'")
    if not is_for_each(args.output, is_collection=True):
        options.check_outputs(args, [_named(args.output, n) for n in args.n or ()])


def _results(args: argparse.Namespace, hierarchy: Hierarchy) -> Iterator[tuple[int, Approximation]]:
    """Each approximation that is asked for, with the N for its file's name."""
    if args.edits:
        result = hierarchy.replay(args.edits)
        recipe = result._partition.recipe
        assert recipe is not None
        if args.psnr is not None or args.n not in (None, [recipe.n], [result.n]):
            raise InputError(
                f"{args.edits} starts from {recipe.n} colours; leave out -n and --psnr"
            )
        yield result.n, result.refine() if args.refine else result
    else:
        # A format that holds the largest holds them all.
        for n in sorted(args.n or [hierarchy.slice(psnr=args.psnr).n], reverse=True):
            yield n, hierarchy.slice(n).refine() if args.refine else hierarchy.slice(n)


def _save(args: argparse.Namespace, result: Approximation, path: str, inputs: set) -> list[str]:
    names = [path.replace("{label}", str(k)) for k in range(result.n)] if args.masks else [path]
    files = [file for name in names for file in destinations(name, result, result.n)]
    check_outputs(files, inputs)
    if args.masks:
        for label, name in enumerate(names):
            result.save_mask(name, label)
    elif args.labels or args.false_color:
        result.save_labels(path, false_color=args.false_color)
    else:
        result.save(path)
    return list(map(str, files))


def _named(pattern: str, n: int) -> str:
    return pattern.replace("{n}", str(n))
