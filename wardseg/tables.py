"""Records as CSV, JSON and aligned text."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import WardsegError, check_choice
from .files import PathLike, leading_bytes, replacing

Record = dict[str, Any]


def as_json(data: Any) -> str:
    """Strict JSON, in which an infinite PSNR is null."""
    return json.dumps(json.loads(json.dumps(data), parse_constant=lambda _: None), indent=2) + "\n"


def flattened(record: Record, parts: dict[str, list[str]] | None = None) -> Record:
    """Give each item of a list a field of its own, named by ``parts`` or else numbered."""
    flat: Record = {}
    for key, value in record.items():
        if isinstance(value, list):
            names = (parts or {}).get(key) or [f"{key}_{k}" for k in range(len(value))]
            flat |= dict(zip(names, value, strict=True))
        else:
            flat[key] = value
    return flat


def as_csv(records: Sequence[Record], fields: Sequence[str] | None = None) -> str:
    """One row a record. Text that a spreadsheet would run as a formula gets a leading quote."""

    def cell(value: Any) -> Any:
        is_formula = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
        return f"'{value}" if is_formula else value

    text, fields = io.StringIO(), fields or list(records[0])
    rows = [fields, *([record[field] for field in fields] for record in records)]
    csv.writer(text).writerows([map(cell, row) for row in rows])
    return text.getvalue()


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


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", "replace", newline="")


def check_records(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    check_choice(suffix, (".csv", ".json"), "a table's suffix")
    return suffix


def save_records(path: PathLike, records: Sequence[Record]) -> None:
    is_json = check_records(path) == ".json"
    write_text(path, as_json(records) if is_json else as_csv(list(map(flattened, records))))


def save_document(path: PathLike, kind: str, version: int, record: Record) -> None:
    write_text(path, as_json({"format": f"wardseg {kind}", "version": version, **record}))


@contextmanager
def reading_document(path: PathLike, kind: str, version: int) -> Iterator[Record]:
    """What `save_document` wrote. Whatever the block trips over in it becomes one clear error."""
    leading_bytes(path)
    try:
        record = json.loads(Path(path).read_bytes())
        if record["format"] != f"wardseg {kind}":
            raise ValueError("it has another format")
        if record["version"] > version:
            raise WardsegError(f"{path} comes from a newer wardseg; upgrade")
        yield record
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise WardsegError(f"{path} is not a wardseg {kind} file ({error})") from None
