"""Results as lines of text, or as JSON."""

import argparse
from collections.abc import Iterable
from typing import Any

from ..errors import counted, some_of
from ..tables import as_json, columns


def show(args: argparse.Namespace, result: Any, lines: Iterable[str]) -> None:
    """Print the result for a program or the lines for a person, as ``--json`` says."""
    if args.json:
        print(as_json(result), end="")
    else:
        for line in lines:
            print(printable(line))


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in text)


def area_lines(records: list[dict[str, Any]], n: int) -> list[str]:
    """The shares, with a row for each image and a column for each class."""
    rows = [["image", *(f"{r['label']} {r['name'] or ''}".strip() for r in records[:n])]]
    for start in range(0, len(records), n):
        shares = (f"{record['share']:.2%}" for record in records[start : start + n])
        rows.append([records[start]["image"], *shares])
    return columns(rows, left=1)


def palette_lines(table: list[dict[str, Any]], families: list[dict[str, Any]]) -> list[str]:
    rows = [
        [str(r["label"]), r["hex"] or "", r["name"] or "", f"{r['count']:,}", f"{r['share']:.2%}"]
        + [f"{value:.5g}" for value in r["mean"]]
        for r in table
    ]
    headings = ["label", "hex", "name", "pixels", "share", "mean", *[""] * (len(rows[0]) - 6)]
    summary = ", ".join(f"{family['name']} {family['share']:.1%}" for family in families)
    return columns([headings, *rows]) + [summary] * bool(summary)


def describe(info: dict[str, Any]) -> list[str]:
    shape = info["shape"]
    size = f"{shape[1]:,} x {shape[0]:,}" if shape else some_of(info["sources"])
    channels = counted(info["channels"], "channel")
    measure = [
        info["space"],
        info["channel_weights"]
        and "channel weights " + " ".join(f"{w:g}" for w in info["channel_weights"]),
        info["balance"] and f"balance {info['balance']:g}",
        info["weighted"] and "weighted",
    ]
    rows = [
        ["source", info["source"] or "(an array)"],
        ["image", f"{size}; {channels} of {info['dtype']}"],
        ["pixels", f"{info['n_pixels']:,} used, {info['n_unused']:,} unused"],
        ["leaves", f"{info['n_leaves']:,}" + " cells; not lossless" * (not info["lossless"])],
        ["method", info["method"] + ", tuned" * info.get("tuned", False)],
        ["space", ", ".join(filter(None, measure))],
    ]
    carried: list[Any] = [
        info["has_alpha"] and "alpha",
        info["has_profile"] and "an ICC profile",
        info["georeferenced"] and "a georeference",
        info["nodata"] is not None and f"nodata {info['nodata']:g}",
    ]
    rows[2:2] = [["carries", ", ".join(filter(None, carried))]] * any(carried) + [
        ["note", note] for note in info["notes"]
    ]
    rows += [["skipped", image["reason"]] for image in info["skipped"]]
    if info["connectivity"]:
        rows.append(
            [
                "regions",
                f"{info['connectivity']}-connected, in {counted(info['n_islands'], 'island')}",
            ]
        )
    if si := info.get("si"):
        change = f"error {si['error_before']:.6g} before, {si['error_after']:.6g} after"
        rows.append(["superpixels", f"{info['n_superpixels']:,} ({info['superpixels']})"])
        rows.append(["SI", f"{si['steps']:,} steps, {change}"])
    if info["suggested"]:
        rows.append(["suggested N", ", ".join(map(str, info["suggested"]))])
    return columns(rows, left=2)
