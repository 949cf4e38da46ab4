"""Results as lines of text, or as JSON."""

import argparse
import json
from collections.abc import Iterable, Sequence
from typing import Any


def show(args: argparse.Namespace, result: Any, lines: Iterable[str]) -> None:
    """Print the result for a program or the lines for a person, as ``--json`` says."""
    if args.json:
        # JSON has no infinity, which is the PSNR of a perfect slice.
        print(json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None), indent=2))
    else:
        for line in lines:
            print("".join(c if c.isprintable() else "?" for c in line))


def columns(rows: Sequence[Sequence[str]], left: int = 0) -> list[str]:
    """Align a table to the right, but for its first ``left`` columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if k < left else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def palette_lines(table: list[dict[str, Any]]) -> list[str]:
    rows = [
        [str(r["label"]), f"{r['count']:,}", f"{r['share']:.2%}", *(f"{v:.5g}" for v in r["mean"])]
        for r in table
    ]
    return columns([["label", "pixels", "share", "mean", *[""] * (len(rows[0]) - 4)], *rows])


def describe(info: dict[str, Any]) -> list[str]:
    height, width, *rest = info["shape"]
    channels = f"{rest[0]} channels" if rest and rest[0] > 1 else "1 channel"
    rows = [
        ["source", info["source"] or "(an array)"],
        ["image", f"{width:,} x {height:,}, {channels} of {info['dtype']}"],
        ["pixels", f"{info['n_pixels']:,} used, {info['n_unused']:,} unused"],
        ["leaves", f"{info['n_leaves']:,}"],
        ["method", info["method"]],
    ]
    if si := info.get("si"):
        change = f"error {si['error_before']:.6g} before, {si['error_after']:.6g} after"
        rows.append(["superpixels", f"{info['n_superpixels']:,} ({info['superpixels']})"])
        rows.append(["SI", f"{si['steps']:,} steps, {change}"])
    return columns(rows, left=2)
