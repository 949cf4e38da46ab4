"""What a hierarchy and an approximation share: leaves, seen on one image or on a collection."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..index.leaves import Leaves
from ..index.pixels import IndexedImage, Pixels, entries, single
from ..index.subject import NOT_KEPT


class View:
    def __init__(self, pixels: Pixels, leaves: Leaves) -> None:
        self._pixels, self._leaves = pixels, leaves

    def __len__(self) -> int:
        return len(entries(self._pixels))

    @property
    def sources(self) -> list[str]:
        """The images' names."""
        return [entry.source for entry in entries(self._pixels)]

    @property
    def shape(self) -> tuple[int, ...]:
        """The image's shape."""
        return self._image.shape

    @cached_property
    def n_pixels(self) -> int:
        """The pixels that are used."""
        return sum(entry.n_pixels for entry in entries(self._pixels))

    @cached_property
    def _image(self) -> IndexedImage:
        return single(self._pixels)

    @property
    def _is_member(self) -> bool:
        """Whether the leaves also hold the pixels of other images."""
        return self.n_pixels != self._leaves.n_pixels

    @property
    def _own_counts(self) -> NDArray[np.int64] | None:
        """A member's pixels of each leaf."""
        if not self._is_member:
            return None
        n = len(self._leaves)
        return self._image.count(np.append(np.arange(n, dtype=np.int32), np.int32(-1)), n)

    @property
    def _title(self) -> str:
        return self.sources[0] if len(self) == 1 else self._subject

    @property
    def _subject(self) -> str:
        return str(self.shape) if len(self) == 1 else f"{len(self):,} images"

    def _check_whole(self, what: str) -> None:
        if len(self) > 1 or self._is_member:
            raise InputError(f"{what} needs a hierarchy of one image, not of a collection")
        if not self._leaves.is_lossless:
            raise InputError(f"{what} needs the pixels' own values{NOT_KEPT}")
