"""How an approximation came from its hierarchy, as a JSON file."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import WardsegError
from ..files import PathLike
from ..tables import reading_document, save_document
from .tree import Tree

KIND, VERSION = "edits", 1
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
    record = {"hierarchy": tree.fingerprint, **recipe._asdict()}
    if ("refine",) in recipe.steps:  # another version of wardseg may refine differently
        record["result"] = checksum(classes)
    save_document(path, KIND, VERSION, record)


def load_recipe(path: PathLike, tree: Tree) -> tuple[Recipe, int | None]:
    """The recipe, and the checksum that its result must have, if any."""
    with reading_document(path, KIND, VERSION) as record:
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
    return recipe, record.get("result")
