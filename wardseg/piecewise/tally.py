"""Adding up the pieces' colours, in memory that follows the number of distinct ones."""

import numpy as np
from numpy.typing import NDArray

from .._ext import lookup, sorting
from ..index.distinct import find_distinct
from ..index.keys import as_keys
from ..limits import check_leaves
from ..parallel import Team

WAITING_BYTES = 1 << 23  # of pieces' colours, before they are worth a merge


class Tally:
    """Distinct values in rising order, and their pixels.

    Past ``room`` values it keeps only those whose hash begins with `level` zero bits. That sample
    does not depend on the order of the pieces, and its counts are still exact.
    """

    def __init__(self, room: int | None, team: Team) -> None:
        self.level = 0
        self._room, self._team = room, team
        self._parts: list[tuple[NDArray, NDArray[np.int64]]] = []
        self._ends: list[NDArray] = []
        self._waiting = self._settled = 0

    def add(self, values: NDArray, counts: NDArray[np.int64], done: float) -> None:
        """``done`` is the share of all pieces that has now been seen."""
        if len(values):
            self._ends.append(np.array([values.min(), values.max()]))
            self._parts.append(self._sampled(values, counts))
            self._waiting += sum(array.nbytes for array in self._parts[-1])
        if self._waiting > max(self._settled, WAITING_BYTES):
            self.total(done)

    def total(self, done: float = 1.0) -> tuple[NDArray, NDArray[np.int64]]:
        values, counts = (np.concatenate(arrays) for arrays in zip(*self._parts, strict=True))
        self._parts.clear()
        values, _, numbers = find_distinct(values[:, None], None, self._team)
        counts = lookup.class_counts(counts, numbers[:, 0], len(values))
        if self._room is None:
            check_leaves(len(values), values.shape[1], done, 256 ** values[0].nbytes)
        while self._room is not None and len(values) > self._room:
            self.level += 1
            values, counts = self._sampled(values, counts)
        self._parts = [(values, counts)]
        self._waiting, self._settled = 0, values.nbytes + counts.nbytes
        return values, counts

    @property
    def is_empty(self) -> bool:
        return not self._ends

    @property
    def ends(self) -> NDArray:
        """The lowest and the highest number in any channel of any value, sampled or not."""
        return np.array([np.min(self._ends), np.max(self._ends)])

    def _sampled(self, values: NDArray, counts: NDArray) -> tuple[NDArray, NDArray[np.int64]]:
        if not self.level:
            return values, counts
        kept = np.flatnonzero(sorting.scatter(as_keys(values)) >> (64 - self.level) == 0)
        return values[kept], counts[kept]
