"""Otsu's method: the thresholds on grey level with the least variance within classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._ext import line, lookup
from ..approximation import Approximation
from ..clustering.partition import Partition
from ..clustering.refining import MOST_LINE_STATES
from ..errors import InputError, checked_count
from ..images.read import Source
from ..images.spaces import TO_YUV
from ..index.leaves import Leaves
from ..index.subject import Subject
from ..parallel import Team

MOST_CLASSES = 1024


def otsu(
    source: Source, n: int = 2, *, workers: int | None = None, **options: Any
) -> Approximation:
    """Threshold an image into ``n`` classes, or as many as it has greys, from dark to light.

    Grey is BT.601 luma for three channels and their mean otherwise, rounded in an integer image.
    ``options`` are as for `kmeans`; the space changes only how the error is measured.
    """
    n = checked_count(n, "n")
    with Team(workers) as team:
        image, leaves, _ = Subject.read(source, **options).index(team)
        return Approximation(image, Partition(leaves, otsu_classes(leaves, n, team)))


def otsu_classes(leaves: Leaves, n: int, team: Team) -> NDArray[np.int32]:
    if n > MOST_CLASSES:
        raise InputError(f"Otsu's method is limited to {MOST_CLASSES} classes, not {n}")
    values = leaves.stored
    grey = (values * TO_YUV[0]).sum(axis=1) if values.shape[1] == 3 else values.mean(axis=1)
    greys, ranks = np.unique(
        grey if leaves.values.dtype.kind == "f" else np.rint(grey), return_inverse=True
    )
    n = min(n, len(greys))
    # Past what fits in memory, neighbouring greys go together.
    bins = (np.arange(len(greys)) // -(-len(greys) * n // MOST_LINE_STATES)).astype(np.int32)
    means, weights = lookup.class_means(
        greys[:, None], np.bincount(ranks, leaves.weights), bins, bins[-1] + 1
    )
    return line.best_ranges(means[:, 0], weights, n, team.tick)[bins][ranks]
