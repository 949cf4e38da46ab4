"""How an approximation came from its hierarchy, as a JSON file."""

import json
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import WardsegError
from .files import PathLike, leading_bytes
from .tables import as_json, write_text
from .tree import Tree

FORMAT, VERSION = "wardseg edits", 1
ARGUMENTS = {"split": 1, "merge": 2, "refine": 0}


class Recipe(NamedTuple):
    """A slice, and the methods then called on it: ("split", 3), ("merge", 1, 2), ("refine",)."""

    n: int
    steps: tuple[tuple[Any, ...], ...] = ()

    def then(self, *step: Any) -> "Recipe":
        return Recipe(self.n, (*self.steps, step))


def checksum(classes: NDArray[np.int32]) -> int:
    return zlib.crc32(classes.astype("<i4").data)


def save_recipe(path: PathLike, recipe: Recipe, tree: Tree, classes: NDArray[np.int32]) -> None:
    record = {
        "format": FORMAT,
        "version": VERSION,
        "hierarchy": tree.fingerprint,
        **recipe._asdict(),
    }
    if ("refine",) in recipe.steps:  # another version of wardseg may refine differently
        record["result"] = checksum(classes)
    write_text(path, as_json(record))


def load_recipe(path: PathLike, tree: Tree) -> tuple[Recipe, int | None]:
    """The recipe, and the checksum that its result must have, if any."""
    leading_bytes(path)
    try:
        record = json.loads(Path(path).read_bytes())
        if record["format"] != FORMAT:
            raise ValueError("it has another format")
        if record["version"] > VERSION:
            raise WardsegError(f"{path} comes from a newer wardseg; upgrade")
        if record["hierarchy"] != tree.fingerprint:
            raise WardsegError(
                f"{path} holds edits of another hierarchy; use the one they were made on"
            )
        recipe = Recipe(record["n"], tuple(map(tuple, record["steps"])))
        for name, *labels in (("split", recipe.n), *recipe.steps):
            if ARGUMENTS.get(name) != len(labels) or any(
                type(label) is not int for label in labels
            ):
                raise ValueError(f"{[name, *labels]} is not a step")
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise WardsegError(
            f"{path} is not a file of edits as wardseg saves them ({error})"
        ) from None
    return recipe, record.get("result")
