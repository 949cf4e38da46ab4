"""wardseg beside its rivals, on one image, with one measure of error."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..approximation import Approximation
from ..clustering.matching import Overlaps, overlaps
from ..clustering.partition import Partition
from ..errors import InputError, check_choice, checked_count
from ..hierarchy import Hierarchy
from ..images.raster import WHOLE
from ..images.read import Source
from ..index.subject import Subject
from ..parallel import Progress, Team
from ..stages.pipeline import Plan
from .report import Comparison
from .rivals import RIVALS, Classes, check_fair
from .scores import preview, score, true_error

Result = TypeVar("Result")
AGAINST = ("exact", *RIVALS)
OURS = ("slice", "refined")


def compare(
    source: Source | Hierarchy,
    ns: int | Iterable[int],
    *,
    against: str | Iterable[str] = (),
    labels: Mapping[str, Source] | Sequence[Source] | Source | None = None,
    seeds: int = 5,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """For each n, score the slice, the refined slice, k-means and any other rivals alike.

    Parameters
    ----------
    source : path, Pillow image, array or Hierarchy
        A hierarchy brings its own space and weights, and its build is not timed.
    against : names
        More rivals: "exact", "kmeans-l1", "otsu", "sklearn", "opencv", "libimagequant".
    labels : label image or quantised picture; or a list of them, or a dictionary by name
        Results made elsewhere. Each is scored by its classes' means, at its own number of classes.
    seeds : int
        Runs of each random method. Its row is the best run's, with the mean time of one.
    **options
        Those of `build`.
    """
    counts = [checked_count(n, "n") for n in (ns if isinstance(ns, Iterable) else [ns])]
    names = list(dict.fromkeys(["kmeans", *([against] if isinstance(against, str) else against)]))
    for name in names:
        check_choice(name, AGAINST, "a rival")
        if name in RIVALS:
            RIVALS[name].load()
    import scipy.sparse.csgraph  # noqa: F401 (refining needs it; no method is timed on imports)

    with Team(workers) as team:
        contest = _Contest(source, options, checked_count(seeds, "seeds"), team)
        given = {name: contest.by_pixel(image) for name, image in _named(labels).items()}
        counts = [min(n, len(contest.indexed.leaves)) for n in counts]
        counts = sorted({*counts, *(result.n for result in given.values())})
        if not counts:
            raise InputError("give at least one n to compare at")
        for name in names:
            check_fair(name, contest.indexed, counts[-1])
        for done, n in enumerate(counts):
            if progress:
                progress("comparing", done / len(counts))
            contest.run(n, names, {name: result for name, result in given.items() if result.n == n})
    return contest.comparison


def _named(labels: Any) -> dict[str, Source]:
    """Users' results by name, never one of a method's."""
    if labels is None:
        return {}
    if isinstance(labels, Mapping):
        pairs = list(labels.items())
    else:
        images = labels if isinstance(labels, list | tuple) else [labels]
        pairs = [
            (Path(i).name if isinstance(i, str | os.PathLike) else "labels", i) for i in images
        ]
    named: dict[str, Source] = {}
    for name, image in pairs:
        name = str(name)
        while name in (*OURS, *AGAINST, *named):
            name += "'"
        named[name] = image
    return named


def _timed(work: Callable[..., Result], *args: Any) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(*args), time.perf_counter() - start


class _Contest:
    """Runs the methods and gathers their rows. Every time runs from the pixels to their labels."""

    def __init__(
        self, source: Source | Hierarchy, options: dict[str, Any], seeds: int, team: Team
    ) -> None:
        self.seeds, self.team = seeds, team
        if isinstance(source, Hierarchy):
            if options:
                raise InputError(f"a hierarchy is built already, so it takes no {min(options)}")
            source._check_whole("a comparison")
            self.subject, self.hierarchy, built = (
                Subject.of(source._image, source._leaves),
                source,
                None,
            )
        else:
            plan = Plan(**{key: options.pop(key) for key in vars(Plan()) if key in options})
            self.subject = Subject.read(source, **options)
            self.hierarchy, built = _timed(plan.run, self.subject, team)
        self.indexed, self.counting_seconds = _timed(self.subject.index, team)
        leaves = self.indexed.leaves
        self.display = leaves.display
        whole = self.by_leaf(np.zeros(len(leaves), np.int32))
        original = preview(whole, self.display, leaves).picture
        self.exact: Hierarchy | None = None
        self.comparison = Comparison(self.hierarchy, original, {"slice": built})

    def run(self, n: int, names: list[str], given: dict[str, Approximation]) -> None:
        reference, seconds = self._labelled(self.hierarchy.slice, n)
        self._add(n, "slice", reference, reference, seconds)
        if not self.hierarchy._tree.connectivity:
            refined, seconds = self._labelled(lambda: self.hierarchy.slice(n).refine())
            self._add(n, "refined", refined, reference, seconds)
        for name in names:
            if name == "exact":
                result, seconds = self._labelled(self._exact().slice, n)
                self._add(n, name, result, reference, seconds)
            else:
                self._add_rival(n, name, reference)
        for name, result in given.items():
            self._add(n, name, result, reference, None)

    def by_leaf(self, classes: Classes) -> Approximation:
        """Classes of the leaves. A number that no leaf has is no class."""
        numbers = (np.cumsum(np.bincount(classes) > 0) - 1).astype(np.int32)
        return Approximation(self.indexed.image, Partition(self.indexed.leaves, numbers[classes]))

    def by_pixel(self, labels: Source) -> Approximation:
        """Classes of the pixels, which may part a colour."""
        return Approximation._of_labels(
            self.subject, self.subject.labels_from(labels, self.team), self.team
        )

    def _overlaps(self, result: Approximation, reference: Approximation) -> Overlaps:
        classes, own = reference._partition.classes, result._partition.classes
        if result._leaves is reference._leaves:
            return overlaps(own, classes, reference._leaves.counts)
        if result._leaves is self.indexed.leaves:
            return overlaps(own[self._colours], classes, reference._leaves.counts)
        first, second = (a._image.paint(a._partition.labels) for a in (result, reference))
        return overlaps(first[first >= 0], second[first >= 0])

    @cached_property
    def _colours(self) -> NDArray[np.int32]:
        """For each leaf of the hierarchy, the number of its colour in `indexed`."""
        colours = np.empty(self.hierarchy.n_leaves + 1, np.int32)  # the last is for unused pixels
        colours[self.hierarchy._image.index[WHOLE]] = self.indexed.image.index[WHOLE]
        return colours[:-1]

    def _exact(self) -> Hierarchy:
        if self.exact is None:
            self.exact, seconds = _timed(Plan("exact").run, self.subject, self.team)
            self.comparison.build_seconds["exact"] = seconds
        return self.exact

    def _labelled(
        self, make: Callable[..., Approximation], *args: Any
    ) -> tuple[Approximation, float]:
        result, seconds = _timed(make, *args)
        return result, seconds + _timed(lambda: result.labels)[1]

    def _add_rival(self, n: int, name: str, reference: Approximation) -> None:
        rival, errors, times = RIVALS[name], [], []
        for seed in range(self.seeds if rival.is_random else 1):
            classes, seconds = _timed(
                rival.run, self.indexed, min(n, len(self.indexed.leaves)), seed, self.team
            )
            if classes.ndim == 1:
                result, painting = self._labelled(self.by_leaf, classes)
                seconds += painting + self.counting_seconds
            else:
                result = self.by_pixel(classes)
            errors.append(true_error(result))
            times.append(seconds)
            if errors[-1] == min(errors):
                best = result
        self._add(n, name, best, reference, float(np.mean(times)), errors)

    def _add(
        self,
        n: int,
        name: str,
        result: Approximation,
        reference: Approximation,
        seconds: float | None,
        errors: Sequence[float] = (),
    ) -> None:
        row = {"n": n, "method": name, **score(result, self._overlaps(result, reference))}
        errors = errors or [row["error"]]
        row |= {
            "runs": len(errors),
            "error_mean": float(np.mean(errors)),
            "error_worst": max(errors),
        }
        built = self.comparison.build_seconds.get("slice" if name in OURS else name)
        self.comparison._add(
            {**row, "seconds": seconds, "build_seconds": built}, preview(result, self.display)
        )
