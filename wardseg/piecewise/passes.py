"""A build as passes over the pieces: count the colours, cluster them, write the index."""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, MissingFileError, WardsegError, WardsegWarning, some_of
from ..files import PathLike
from ..images.kinds import Kind
from ..images.spaces import Colouring, Space
from ..index.keys import as_keys
from ..index.leaves import Leaves
from ..index.subject import NO_PIXELS, balanced
from ..limits import check_leaves
from ..parallel import Team
from ..stages.pipeline import Plan
from ..storage.saving import Store, creating
from . import cluster, tasks
from .cells import Cells
from .members import Member
from .pieces import pieces_of
from .tally import Tally

LEAST_SAMPLE, SAMPLE_PER_CELL = 1 << 20, 4
Finder = Callable[[NDArray], NDArray[np.int32]]


@dataclass
class Passes:
    """One build. ``client`` is Dask's, or None for this machine's threads."""

    members: list[Member]
    is_collection: bool
    originals: frozenset[str]
    skip_unreadable: bool
    team: Team
    client: Any = None
    _kind: Kind | None = None  # set if the images must be brought to one
    _nodata: float | None = None
    _digests: list[int] = field(default_factory=list)
    _skipped: list[dict[str, str]] = field(default_factory=list)

    def build(
        self, out: PathLike, plan: Plan, space: Space, balance: float, max_leaves: int | None
    ) -> None:
        with creating(out, self.team) as store:
            leaves, find, leaf_of = self._leaves(space, max_leaves)
            tree, numbers, record = plan.link(balanced(leaves, leaves.counts, balance), self.team)
            del leaves
            self._write(store, find, numbers if leaf_of is None else numbers[leaf_of])
            record = {"method": plan.method, "balance": balance} | record
            store.finish(
                tree, record | {"skipped": self._skipped}, self.originals, self.is_collection
            )

    def _leaves(self, space: Space, most: int | None) -> tuple[Leaves, Finder, NDArray | None]:
        """The leaves; what finds a value's place; and each place's leaf, if they differ."""
        kind, tally = self._census(most and max(SAMPLE_PER_CELL * most, LEAST_SAMPLE))
        values, counts = tally.total()
        extremes = np.tile(tally.ends[:, None], kind.channels)
        colouring = Colouring.of(extremes, kind.metadata)
        space.check(extremes, colouring)
        leaves = Leaves(values, counts, None, space, colouring)
        check_leaves(min(len(leaves), most or len(leaves)), kind.channels)
        if most is None or (tally.level == 0 and len(leaves) <= most):
            return leaves, partial(tasks.locate, as_keys(values)), None
        cells = Cells.cut(leaves, most, self.team)
        parts = (o.result for o in self._again(partial(tasks.measure, cells), "measuring cells"))
        leaves, leaf_of = cells.gather(parts, tally.ends, self._nodata, self.team)
        return leaves, cells.find, leaf_of

    def _census(self, room: int | None) -> tuple[Kind, Tally]:
        """Count the colours. If that shows images to convert or to drop, count again."""
        tally, self._digests = Tally(room, self.team), []
        failures: dict[int, str] = {}
        kind, first, last, is_mixed, is_spoilt = None, 0, -1, False, False
        for number, done, digest, result in self._run(tasks.count, "counting colours"):
            if isinstance(result, WardsegError):
                failures.setdefault(number, self._skippable(number, result))
                is_spoilt |= number == last
            elif number not in failures:
                if kind is None:
                    kind, first, self._nodata = result.kind, number, result.nodata
                is_mixed |= not kind.agrees(result.kind)
                kind, last = self._joined(kind, first, result.kind, number), number
                self._digests.append(digest)
                if not (is_mixed or is_spoilt):
                    tally.add(result.values, result.counts, (number + done) / len(self.members))
            else:
                is_spoilt = True
        self._drop(failures)
        if is_spoilt:
            return self._census(room)
        if is_mixed and self._kind is None:
            self._kind = kind
            return self._census(room)
        if is_mixed:
            raise WardsegError("an image changed while it was being read; build again")
        if kind is None or tally.is_empty:
            raise InputError(NO_PIXELS)
        return kind, tally

    def _joined(self, kind: Kind, first: int, other: Kind, number: int) -> Kind:
        if joined := kind.joined(other):
            return joined
        raise InputError(
            f"{self.members[number].name} has {other}, but {self.members[first].name} has {kind}; "
            "only plain grey and RGB are converted, so make them alike, or build them apart"
        )

    def _skippable(self, number: int, error: WardsegError) -> str:
        """The reason to skip an image; or raise it."""
        name, source, mask, *_ = self.members[number]
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else name
        is_missing = isinstance(error, MissingFileError) and str(error).startswith(f"{path}: ")
        if self.client and is_missing and os.path.exists(path):
            raise WardsegError(f"the Dask workers cannot see {path}; put it on shared storage")
        if not self.is_collection:
            raise error
        reason = str(error) if path in str(error) else f"{path}: {error}"
        if not self.skip_unreadable:
            raise type(error)(f"{reason}; or pass --skip-unreadable (skip_unreadable=True)")
        if isinstance(mask, str | os.PathLike):
            reason = reason.replace(os.fspath(mask), os.path.basename(mask))
        return reason.replace(path, name)

    def _drop(self, failures: dict[int, str]) -> None:
        for number, reason in failures.items():
            warnings.warn(f"skipped {reason}", WardsegWarning, 2)
            self._skipped.append({"source": self.members[number].name, "reason": reason})
        self.members = [member for k, member in enumerate(self.members) if k not in failures]
        if not self.members:
            raise WardsegError("none of the images could be read")

    def _write(self, store: Store, find: Finder, leaf_of: NDArray[np.int32]) -> None:
        n_pixels, converted = 0, []
        for number, done, _, result in self._again(partial(tasks.encode, find, leaf_of), "writing"):
            entry, chunks = result
            store.put(chunks)
            n_pixels += entry.n_pixels
            if done == 1:
                name, metadata = self.members[number].name, entry.metadata
                source = name if self.is_collection else metadata.name
                store.describe(entry._replace(source=source, n_pixels=n_pixels))
                converted += [name] * any(Kind.NOTE in note for note in metadata.notes)
                n_pixels = 0
        if converted:
            warnings.warn(f"brought to {self._kind}: {some_of(converted)}", WardsegWarning, 2)

    def _again(self, work: Callable, stage: str) -> Iterator[tasks.Outcome]:
        """A later pass, which must meet the colours that were counted."""
        digests = iter(self._digests)
        for outcome in self._run(work, stage):
            if isinstance(outcome.result, WardsegError):
                raise outcome.result
            if outcome.digest != next(digests, None):
                name = self.members[outcome.number].name
                raise WardsegError(f"{name} changed while it was being read; build again")
            yield outcome

    def _run(self, work: Callable, stage: str) -> Iterator[tasks.Outcome]:
        pieces = (piece for k, member in enumerate(self.members) for piece in pieces_of(member, k))
        stream = partial(cluster.stream, self.client) if self.client else self.team.stream
        self.team.report(stage, 0.0)
        for outcome in stream(tasks.Task(work, self._kind), pieces):
            self.team.report(stage, (outcome.number + outcome.done) / len(self.members))
            yield outcome
