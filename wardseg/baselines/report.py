"""A finished comparison, as a table, a verdict, and files."""

import base64
import html
import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import check_choice
from ..files import PathLike, replacing
from ..hierarchy import Hierarchy
from ..images.raster import SOFTWARE
from ..tables import Record, as_csv, as_json, columns, write_text
from .scores import Preview

SUFFIXES = (".html", ".png", ".svg", ".pdf", ".csv", ".json")
TIE = 1e-4  # errors this close, relatively, are called equal
HEADINGS = [
    "method",
    "n",
    "E",
    "/ k-means",
    "spread",
    "sigma",
    "PSNR",
    "mean dE",
    "max dE",
    "agree",
    "ms",
]
LEGEND = (
    "Random methods show their best run, how much higher the worst one's E was (spread), and the "
    "mean time of one. agree: adjusted Rand index with the slice. dE: CIE76."
)
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: #222 }}
body {{ max-width: 1200px; margin: 2em auto; padding: 0 1em }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
td, th {{ padding: 2px 12px; text-align: right }}
td:first-child, th:first-child {{ text-align: left }}
tr.first td {{ border-top: 1px solid #bbb }}
img {{ max-width: 100% }}
</style>
<h1>{title}</h1>
{summary}
<img alt="Error curves, and each method's picture and error map"
  src="data:image/png;base64,{figure}">
</html>
"""


class Comparison:
    """What `compare` found. Printing it gives the table and the verdict.

    Attributes
    ----------
    rows : list of dict
        One for each n and method.
    build_seconds : dict
        The one-off time of each hierarchy: "slice" for the chosen build, and "exact".
    """

    def __init__(
        self,
        hierarchy: Hierarchy,
        original: NDArray[np.uint8],
        build_seconds: dict[str, float | None],
    ) -> None:
        self.rows: list[Record] = []
        self.build_seconds = build_seconds
        self._hierarchy, self._original = hierarchy, original
        self._previews: list[Preview] = []

    def __str__(self) -> str:
        return "\n".join(
            [*columns([HEADINGS, *self._cells()], left=1), "", LEGEND, *self.verdict()]
        )

    def _repr_html_(self) -> str:
        lines = [f"<tr>{_tagged('th', HEADINGS)}</tr>"]
        for row, cells in zip(self.rows, self._cells(), strict=True):
            least = min(other["error"] for other in self.rows if other["n"] == row["n"])
            marks = ' class="first"' * (row["method"] == "slice")
            marks += ' style="font-weight:600"' * (row["error"] <= least * (1 + TIE))
            lines.append(f"<tr{marks}>{_tagged('td', cells)}</tr>")
        legend = _tagged("small", [f"{LEGEND} The least error at each n is in bold."])
        return "\n".join(
            [_tagged("p", self.verdict()), "<table>", *lines, f"</table><p>{legend}</p>"]
        )

    def verdict(self) -> list[str]:
        """Sentences on who has the lower error where, and on the time of the build."""
        sentences = []
        for rival in dict.fromkeys(row["method"] for row in self.rows):
            if rival not in ("slice", "refined"):
                sentences += [
                    self._contest(rival, ours)
                    for ours in ("slice", "refined")
                    if self._errors(ours)
                ]
        for name, seconds in self.build_seconds.items():
            if seconds is not None:
                who = "Exact Ward's build" if name == "exact" else "The build"
                sentences.append(
                    f"{who} took {1e3 * seconds:,.0f} ms, once for all n, and is not in the table."
                )
        return sentences

    def save(self, path: PathLike) -> None:
        """Write a one-file .html report, a .png, .svg or .pdf figure, or .csv or .json rows."""
        suffix = check_report(path)
        if suffix == ".csv":
            write_text(path, as_csv(self.rows))
        elif suffix == ".json":
            write_text(path, as_json(self._record()))
        elif suffix == ".html":
            write_text(path, self._page())
        else:
            with replacing(path) as draft:
                draft.write_bytes(self._figure(suffix[1:]))

    def _add(self, row: Record, preview: Preview) -> None:
        self.rows.append(row)
        self._previews.append(preview)

    def _record(self) -> Record:
        return {"build_seconds": self.build_seconds, "verdict": self.verdict(), "rows": self.rows}

    def _errors(self, method: str) -> dict[int, float]:
        return {row["n"]: row["error"] for row in self.rows if row["method"] == method}

    def _contest(self, rival: str, ours: str) -> str:
        mine, theirs = self._errors(ours), self._errors(rival)
        outcomes: dict[str, list[str]] = {"wins": [], "ties": [], "loses": []}
        for n, error in theirs.items():
            low, high = sorted([error, mine[n]])
            if high <= low * (1 + TIE):
                outcomes["ties"].append(str(n))
            else:
                outcomes["wins" if error < mine[n] else "loses"].append(
                    f"{n} (by {1 - low / high:.2%})"
                )
        parts = [f"{outcome} at n = {', '.join(ns)}" for outcome, ns in outcomes.items() if ns]
        name = "the slice" if ours == "slice" else "the refined slice"
        return f"Against {name}, {rival} {'; '.join(parts)}."

    def _cells(self) -> list[list[str]]:
        def number(value: float | None, style: str) -> str:
            return "" if value is None else format(value, style)

        kmeans = self._errors("kmeans")
        return [
            [
                row["method"],
                str(row["classes"]),
                f"{row['error']:.5g}",
                number(row["error"] / kmeans[row["n"]] if kmeans[row["n"]] else None, ".3f"),
                number(
                    row["error_worst"] / row["error"] - 1
                    if row["runs"] > 1 and row["error"]
                    else None,
                    "+.1%",
                ),
                f"{row['sigma']:.4g}",
                f"{row['psnr']:.2f}",
                number(row["delta_e_mean"], ".2f"),
                number(row["delta_e_max"], ".1f"),
                f"{row['agreement']:.2f}",
                number(row["seconds"] and 1e3 * row["seconds"], ",.1f"),
            ]
            for row in self.rows
        ]

    def _figure(self, kind: str) -> bytes:
        from .figure import draw

        data = io.BytesIO()
        figure = draw(self.rows, self._previews, self._original, self._hierarchy)
        figure.savefig(
            data, format=kind, metadata={"Software": SOFTWARE} if kind == "png" else None
        )
        return data.getvalue()

    def _page(self) -> str:
        name = self._hierarchy.info()["source"] or "Image"
        return PAGE.format(
            title=html.escape(f"{name}: wardseg and its rivals"),
            summary=self._repr_html_(),
            figure=base64.b64encode(self._figure("png")).decode(),
        )


def check_report(path: PathLike) -> str:
    """The suffix of a report that can be written."""
    suffix = Path(path).suffix.lower()
    check_choice(suffix, SUFFIXES, "a report's suffix")
    return suffix


def _tagged(tag: str, texts: list[str]) -> str:
    return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)
