"""What the explorer shows, and what its user can do. Nothing here draws."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..approximation import Approximation
from ..baselines.kmeans import KMeans
from ..clustering.partition import Partition
from ..errors import InputError, WardsegError, checked_count
from ..hierarchy import Hierarchy
from ..images.display import Display
from ..images.write import suffix_for
from ..index.subject import NO_PIXELS
from ..parallel import Team

MODES = ("classes", "original", "error", "false colour", "borders")
EXPORTS = ("picture", "labels", "mask", "palette", "edits")
HINT = (
    "Scroll to zoom, drag to pan, [h] to fit.   Click a class to pick it, shift-click for more.   "
    "Arrow keys, or digits and Enter, set N."
)


class Explorer:
    """The state of one exploration of a hierarchy."""

    def __init__(
        self, hierarchy: Hierarchy, n: int = 8, bands: Sequence[int] | None = None
    ) -> None:
        if not hierarchy._image.n_pixels:
            raise InputError(NO_PIXELS)
        self.hierarchy, self.leaves = hierarchy, hierarchy._tree.leaves
        self.name = hierarchy._image.metadata.name or "image"
        self.mode, self.message = MODES[0], HINT
        self.selected: list[int] = []
        self.hovered: int | None = None
        self.rival: Approximation | None = None  # k-means at the same N
        self._history, self._position = (
            [hierarchy.slice(max(checked_count(n, "n"), hierarchy.n_islands))],
            0,
        )
        self._job: tuple[Future, Callable[[Any], None]] | None = None
        self._colours: dict[Approximation, NDArray[np.uint8]] = {}
        self.set_bands(bands)
        hierarchy._tree.starts(min(hierarchy.n_leaves, 10**6))  # now, or the slider would stutter

    @property
    def current(self) -> Approximation:
        return self._history[self._position]

    @property
    def picked(self) -> list[int]:
        """The classes that stand out: the selected ones, and the one under the pointer."""
        return (
            self.selected
            if self.hovered is None or self.hovered in self.selected
            else [*self.selected, self.hovered]
        )

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def colours(self, result: Approximation) -> NDArray[np.uint8]:
        """The screen colour of each class."""
        if result not in self._colours:
            self._colours[result] = self.display.rgb(result._partition.means)
        return self._colours[result]

    def set_bands(self, bands: Sequence[int] | None) -> None:
        self.display = Display.fit(
            self.leaves.values, self.leaves.counts, self.leaves.colouring, bands
        )
        self._colours = {}

    def step_band(self, place: int, step: int) -> None:
        """Show the next or previous band as red, green or blue."""
        bands = list(self.display.bands or range(3))
        bands[place] = (bands[place] + step) % self.leaves.values.shape[1]
        self.set_bands(bands)

    def flip(self, mode: str) -> None:
        """Show a mode or, if it is showing, the classes again."""
        self.mode = MODES[0] if self.mode == mode else mode

    def set_n(self, n: int) -> None:
        """Go to a slice. Edits stay within reach of `undo`; a run of plain slices is one step."""
        n = min(max(n, self.hierarchy.n_islands), self.hierarchy.n_leaves)
        if n != self.current.n or not self.current._partition.sliced_tree:
            self._advance(
                self.hierarchy.slice(n), replace=bool(self.current._partition.sliced_tree)
            )

    def select(self, label: int | None, add: bool = False) -> None:
        if label is None:
            self.selected = self.selected if add else []
        elif label in self.selected and (add or len(self.selected) == 1):
            self.selected.remove(label)
        else:
            self.selected = [*self.selected, label] if add else [label]

    def split(self) -> None:
        if len(self.selected or self.picked) != 1:
            raise InputError("Click one class to split.")
        label = self.picked[0]
        self._advance(self.current.split(label))
        self.selected = [label, self.current.n - 1]

    def merge(self) -> None:
        if len(self.selected) != 2:
            raise InputError("Click one class and shift-click another to merge them.")
        first, second = sorted(self.selected)
        self._advance(self.current.merge(first, second))
        self.selected = [first]

    def undo(self) -> None:
        self._move(-1, "Nothing to undo.")

    def redo(self) -> None:
        self._move(1, "Nothing to redo.")

    def refine(self) -> None:
        start = self.current

        def finish(result: Approximation) -> None:
            if start is not self.current:
                self.message = "The classes changed meanwhile, so their refinement was dropped."
                return
            if result is not start:
                self._advance(result)
            gain = 1 - result.error / start.error if start.error else 0
            self.message = f"Refining {start.n:,} classes lowered the error by {gain:.1%}."

        self._start("Refining…", start.refine, finish)

    def toggle_kmeans(self) -> None:
        start = self.current

        def run() -> Approximation:
            with Team() as team:
                return Approximation(
                    start._image,
                    Partition(self.leaves, KMeans().classes(self.leaves, start.n, team)),
                )

        def finish(result: Approximation) -> None:
            self.rival, self.message = result if result.n == self.current.n else None, HINT

        if self.rival is None:
            self._start("Running k-means…", run, finish)
        self.rival = None

    def export(self, what: str, folder: Path = Path()) -> None:
        """Write one of `EXPORTS` at full size, under a name that no file has."""
        result, selected = self.current, list(self.selected)
        if what == "mask" and not selected:
            raise InputError("Click the classes that the mask is to hold.")
        values, image = self.leaves.values, result._image
        shapes = {
            "picture": (values.shape[1], values.dtype),
            "labels": (1, np.min_scalar_type(result.n)),
        }
        suffix = {"palette": ".csv", "edits": ".json"}.get(what) or suffix_for(
            *shapes.get(what, (1, np.dtype("u1"))), image.metadata
        )
        save: Callable[[Path], None] = {
            "picture": result.save,
            "labels": result.save_labels,
            "mask": lambda path: result.save_mask(path, selected),
            "palette": result.save_palette,
            "edits": result.save_edits,
        }[what]
        stem = f"{Path(self.name).stem}-{result.n}-{what}"
        names = (folder / f"{stem}{f'-{k}' * (k > 1)}{suffix}" for k in itertools.count(1))
        path = next(name for name in names if not name.exists())
        self._start(
            "Saving…",
            lambda: save(path),
            lambda _: setattr(self, "message", f"Saved {path.absolute()}"),
        )

    def poll(self) -> bool:
        """Take in the result of background work, if there is one."""
        if self._job is None or not self._job[0].done():
            return False
        (future, finish), self._job = self._job, None
        self.attempt(lambda: finish(future.result()))
        return True

    def attempt(self, action: Callable[[], object]) -> None:
        """Do something for the user, and show the reason if it cannot be done."""
        try:
            action()
        except WardsegError as error:
            self.message = str(error)

    def headline(self) -> str:
        result = self.current
        steps = (
            {step[0] for step in result._partition.recipe.steps}
            if result._partition.recipe
            else set()
        )
        kind = ["refined"] * ("refine" in steps) + ["edited"] * bool(steps - {"refine"})
        return ", ".join([f"{result.n:,} {'class' if result.n == 1 else 'classes'}", *kind])

    def describe(self, label: int) -> str:
        """A class's colour, size and divisibility."""
        result = self.current
        mean, count = result._partition.means[label], result._counts[label]
        colouring = self.leaves.colouring
        values = " ".join(f"{value:.4g}" for value in mean[:6]) + " …" * (len(mean) > 6)
        colour = f"{colouring.hex(mean[None])[0]}  " if colouring else ""
        return (
            f"Class {label}:  {colour}({values})    {count:,} pixels, "
            f"{count / result.n_pixels:.2%}    divisibility {result.divisibility(label):.3g}"
        )

    def _advance(self, result: Approximation, replace: bool = False) -> None:
        self._history[self._position + (not replace) :] = [result]
        self._position = len(self._history) - 1
        self._changed()

    def _move(self, step: int, otherwise: str) -> None:
        if not 0 <= self._position + step < len(self._history):
            raise InputError(otherwise)
        self._position += step
        self._changed()

    def _changed(self) -> None:
        self.selected, self.hovered, self._colours = [], None, {}
        self.message = self.message if self.is_busy else HINT
        if self.rival is not None and self.rival.n != self.current.n:
            self.rival = None

    def _start(self, message: str, work: Callable[[], Any], finish: Callable[[Any], None]) -> None:
        if self.is_busy:
            raise InputError("Still working; try again in a moment.")
        pool = ThreadPoolExecutor(1, "wardseg")
        self._job, self.message = (pool.submit(work), finish), message
        pool.shutdown(wait=False)


def quality(result: Approximation) -> str:
    return f"error {result.error:.4g}   PSNR {result.psnr:.2f} dB" if result.rmse else "exact"
