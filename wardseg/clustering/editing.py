"""Splitting and merging single classes, by cuts and links on one shared, reversible forest."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext.forest import Forest
from ..errors import InputError
from ..index.leaves import Leaves
from ..parallel import Team
from .tree import Tree
from .ward import ward_over

Edit = tuple[int, ...]  # one label to split, or two to merge


class Stage(NamedTuple):
    """The classes after an edit, and the two roots that it cut apart or linked."""

    edit: Edit
    classes: NDArray[np.int32]
    roots: list[int]  # by label; ``~k`` for the first partition's class k, which may lack a tree
    pair: tuple[int, int]


class Workshop:
    """A forest for all the approximations that come from one partition by edits.

    It stands at one of them at a time, and moves to another by undoing and redoing edits. A class
    gets its tree when it is first touched: the hierarchy's in a slice, and else its own by Ward.
    """

    def __init__(self, leaves: Leaves, classes: NDArray[np.int32], tree: Tree | None) -> None:
        self._leaves, self._tree, self._lock = leaves, tree, threading.Lock()
        self._forest = Forest(leaves.points, leaves.weights, _trusted=True)
        self._stages = [Stage((), classes, [~k for k in range(classes.max() + 1)], (0, 0))]
        self._grown: dict[int, int] = {}

    def __reduce__(self) -> tuple:
        return Workshop, (self._leaves, self._stages[0].classes, self._tree)

    def classes_after(self, edits: tuple[Edit, ...]) -> NDArray[np.int32]:
        with self._lock:
            return self._go_to(edits).classes

    def divisibility(self, edits: tuple[Edit, ...], label: int) -> float:
        with self._lock:
            return self._forest.divisibility(self._root(self._go_to(edits).roots[label]))

    def _go_to(self, edits: tuple[Edit, ...]) -> Stage:
        while tuple(stage.edit for stage in self._stages[1:]) != edits[: len(self._stages) - 1]:
            undone = self._stages.pop()
            if len(undone.edit) == 1:
                self._forest.link(*undone.pair)
            else:
                self._forest.cut(min(undone.pair))
        for edit in edits[len(self._stages) - 1 :]:
            self._stages.append(
                (self._split if len(edit) == 1 else self._merge)(self._stages[-1], edit)
            )
        return self._stages[-1]

    def _split(self, before: Stage, edit: Edit) -> Stage:
        (label,) = edit
        root = self._root(before.roots[label])
        if self._forest.last[root] < 0:
            raise InputError(f"class {label} is a single colour, and cannot be split")
        pair = root, self._forest.cut(root)
        parts = {part: self._forest.members(part) for part in pair}
        sizes = {part: int(self._leaves.counts[members].sum()) for part, members in parts.items()}
        if sizes[pair[0]] == sizes[pair[1]]:
            keeper, other = sorted(pair, key=lambda part: self._lowest(parts[part]))
        else:
            other, keeper = sorted(pair, key=sizes.__getitem__)
        classes, roots = before.classes.copy(), [*before.roots, other]
        classes[parts[other]], roots[label] = len(before.roots), keeper
        return Stage(edit, classes, roots, pair)

    def _merge(self, before: Stage, edit: Edit) -> Stage:
        (low, high), roots = sorted(edit), list(before.roots)
        pair = self._root(roots[low]), self._root(roots[high])
        labels = np.arange(len(roots), dtype=np.int32)
        labels[-1], labels[high] = high, low
        roots[low], roots[high] = self._forest.link(*pair), roots[-1]
        return Stage(edit, labels.take(before.classes), roots[:-1], pair)

    def _lowest(self, members: NDArray[np.int32]) -> list:
        values = self._leaves.values[members]
        return values[np.lexsort(values.T[::-1])[0]].tolist()

    def _root(self, root: int) -> int:
        if root < 0 and ~root not in self._grown:
            inside = self._stages[0].classes == ~root
            members = np.flatnonzero(inside).astype(np.int32)
            if self._tree is None:
                with Team() as team:
                    ward_over(self._forest, members, team)
            else:
                merges = self._tree.merges()
                self._tree.link(self._forest, merges[inside[merges[:, 0]] & inside[merges[:, 1]]])
            self._grown[~root] = int(members[0])
        return root if root >= 0 else self._grown[~root]
