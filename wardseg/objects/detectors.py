"""Four ways of choosing pixels, with one kind of result."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..approximation import Approximation
from ..baselines.kmeans import KMeans
from ..baselines.otsu import otsu_classes
from ..building import build
from ..clustering.partition import Partition
from ..errors import InputError, check_choice, checked_count
from ..files import PathLike
from ..hierarchy import Hierarchy
from ..images.raster import WHOLE
from ..images.read import Source
from ..index.leaves import Leaves
from ..index.subject import Indexed, Subject
from ..parallel import Progress, Team
from ..results.components import Tidying
from ..results.names import HUELESS, HueRanges, families, name_colours, srgb_of
from ..results.views import View
from .detection import Detection
from .hue_kmeans import HueKMeans
from .model import ColorModel

CLUSTERINGS = ("hue", "kmeans", "otsu")
COVERAGE = 0.99
Point = Sequence[float]


def detect(
    source: Source | Hierarchy | Approximation,
    *,
    n: int | None = None,
    labels: int | Iterable[int] | None = None,
    point: Point | None = None,
    hue: str | Iterable[str] | int | None = None,
    hue_ranges: HueRanges | None = None,
    model: ColorModel | PathLike | None = None,
    coverage: float = COVERAGE,
    cluster: str | HueKMeans | None = None,
    min_area: int = 1,
    largest: bool = False,
    fill_holes: bool = False,
    connectivity: int = 8,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Detection:
    """Choose pixels by their colour, in one of four ways, and find the objects that they form.

    Parameters
    ----------
    n : int
        Classes of ``slice(n)``, or without it of an `Approximation`: those in ``labels``, or the
        one at ``point``, which is (x, y).
    hue : name, names, or int
        Colour families by name, or so many of the commonest that have a hue.
    model : ColorModel or path
        Colours within the ellipsoid that holds ``coverage`` of the model's probability.
    cluster : {"hue", "kmeans", "otsu"} or HueKMeans
        One of two classes: by ``labels`` or ``point``, or else the one with less of the border.
    min_area, largest, fill_holes, connectivity
        As in `Approximation.objects`.
    **options
        Those of `build` with ``n``, and else as for `kmeans`.
    """
    tidying = Tidying(min_area, largest, fill_holes, connectivity)
    by_leaf, by_class = (
        [way for way in (hue, model) if way is not None],
        labels is not None or point is not None,
    )
    ways = len(by_leaf) + (cluster is not None) + (n is not None)
    if ways > 1 or (by_leaf and by_class) or not (ways or isinstance(source, Approximation)):
        raise InputError(
            "choose pixels in one way: n with labels or a point; hue; model; or cluster"
        )
    if options and isinstance(source, Hierarchy | Approximation):
        raise InputError(f"this source is built already, so it takes no {min(options)}")
    with Team(workers, progress) as team:
        if by_leaf:
            image, leaves, _ = _indexed(source, options, team)
            if isinstance(model, str | os.PathLike):
                model = ColorModel.load(model)
            chosen = model._covers(leaves, coverage) if model else _of_hue(leaves, hue, hue_ranges)
            return Detection(image, leaves, image.paint(np.append(chosen, False)), tidying)
        if cluster is not None and isinstance(source, View) and not source.n_pixels:
            return Detection(
                source._image, source._leaves, np.zeros(source.shape[:2], bool), tidying
            )
        if cluster is not None:
            (image, leaves, _), result = _two_classes(source, cluster, options, team)
        elif not by_class:
            raise InputError("say which classes, with labels or a point")
        else:
            result = _sliced(source, n, workers=workers, progress=progress, **options)
            image, leaves = result._image, result._leaves
    return Detection(image, leaves, result.mask(_classes(result, labels, point)), tidying)


def _sliced(source: Any, n: int | None, **options: Any) -> Approximation:
    if isinstance(source, Approximation):
        if n is not None:
            raise InputError("an approximation has its classes already; leave out n")
        return source
    return (source if isinstance(source, Hierarchy) else build(source, **options)).slice(n)


def _indexed(source: Any, options: dict[str, Any], team: Team) -> Indexed:
    if isinstance(source, Hierarchy | Approximation):
        if not source._is_member:
            return Indexed(source._image, source._leaves)
        return Subject.of(source._image, source._leaves).index(team)
    return Subject.read(source, **options).index(team)


def _of_hue(leaves: Leaves, hue: Any, ranges: HueRanges | None) -> NDArray[np.bool_]:
    names, chosen = name_colours(srgb_of(leaves), ranges)
    if isinstance(hue, str | Iterable):
        wanted = [
            "grey" if name == "gray" else name for name in ([hue] if isinstance(hue, str) else hue)
        ]
    else:
        found = [family["name"] for family in families(names, chosen, leaves.counts)]
        wanted = [name for name in found if name not in HUELESS][: checked_count(hue, "hue")]
    for name in wanted:
        check_choice(name, names, "hue")
    return np.isin(names, wanted)[chosen]


def _two_classes(
    source: Any, cluster: str | HueKMeans, options: dict[str, Any], team: Team
) -> tuple[Indexed, Approximation]:
    """The image as it is, for measuring; and its two classes, which may be of a filtered one."""
    if not isinstance(cluster, HueKMeans):
        check_choice(cluster, CLUSTERINGS, "cluster")
    image, leaves, _ = plain = _indexed(source, options, team)
    if cluster == "kmeans":
        classes = KMeans(attempts=3).classes(leaves, min(2, len(leaves)), team)
    elif cluster == "otsu":
        classes = otsu_classes(leaves, 2, team)
    else:
        steps = cluster if isinstance(cluster, HueKMeans) else HueKMeans()
        if steps.median > 1:
            subject = Subject.of(image, leaves)
            image, leaves, _ = replace(subject, raster=steps._filtered(subject.raster, team)).index(
                team
            )
        classes = steps._classes(leaves, team)
    return plain, Approximation(image, Partition(leaves, classes - classes.min()))


def _classes(
    result: Approximation, labels: int | Iterable[int] | None, point: Point | None
) -> int | Iterable[int]:
    if labels is not None and point is not None:
        raise InputError("give labels or a point, not both")
    if labels is not None:
        return labels
    index, (height, width) = result._image.index, result._image.shape[:2]
    if point is not None:
        if len(point) != 2 or not (
            -0.5 <= point[0] < width - 0.5 and -0.5 <= point[1] < height - 0.5
        ):
            raise InputError(f"the point must be (x, y) within the image of {width} x {height}")
        x, y = (int(at + 0.5) for at in point)
        leaf = index[slice(y, y + 1), slice(x, x + 1)][0, 0]
        return [] if leaf < 0 else int(result._partition.classes[leaf])
    # The background is what surrounds the used pixels; failing that, the larger class.
    whole, every = index[WHOLE], slice(None)
    edges = [whole[window] for end in (0, -1) for window in ((end, every), (every, end))]
    if (unused := whole < 0).any():
        beside = np.pad(unused, 1)
        edges.append(
            whole[beside[2:, 1:-1] | beside[:-2, 1:-1] | beside[1:-1, 2:] | beside[1:-1, :-2]]
        )
    rim = np.concatenate(edges)
    on_rim = np.bincount(result._partition.classes[rim[rim >= 0]], minlength=result.n)
    return [] if result.n == 1 else int(np.lexsort([result._counts, on_rim])[0])
