"""`build`: in memory where that is quickest, and else in pieces."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .errors import InputError, checked_count
from .files import PathLike, check_outputs, identities, marks
from .hierarchy import Hierarchy, load
from .images.read import Source, scan
from .images.spaces import Space
from .index.subject import Subject, check_balance
from .parallel import Progress, Team
from .piecewise.members import files_of, is_collection, list_members
from .stages.pipeline import Plan


def build(
    source: Source | Iterable[Source],
    *,
    out: PathLike | None = None,
    method: str = "superpixel",
    superpixels: Source = "color",
    n_superpixels: int | None = None,
    tune: bool = True,
    connectivity: int = 4,
    space: str = "native",
    channel_weights: Sequence[float] | None = None,
    mask: Source | Iterable[Source] | None = None,
    alpha: bool = False,
    page: int | None = None,
    weights: Source | None = None,
    balance: float = 0.0,
    max_leaves: int | None = None,
    skip_unreadable: bool = False,
    workers: int | None = None,
    executor: Any = None,
    progress: Progress | None = None,
) -> Hierarchy:
    """Cluster every pixel of an image, or of several, into one Ward hierarchy.

    Parameters
    ----------
    source : path, Pillow image or array, (H, W) or (H, W, C)
        Integers or floats. Transparent, NaN and infinite pixels are unused. A list of them, or a
        folder, gives one hierarchy for them all.
    out : path, optional
        The HDF5 file to build into. A large image is then read and written in pieces.
    method : {"superpixel", "exact", "connected"}
        The paper's three stages; classical Ward; or Ward in which only clusters that touch merge.
    superpixels : {"color", "grid", "connected"} or label image
        The first partition of the three stages.
    n_superpixels : int, optional
        How many to make; by default it follows the image.
    tune : bool
        With colour superpixels, tune the upper levels together. False is the paper's method alone.
    connectivity : {4, 8}
        Whether pixels that meet at a corner touch.
    space : {"native", "lab", "oklab", "yuv", "hsv"}
        Where distances are measured: in the stored values, or in a colour space.
    channel_weights : sequence of float, optional
        A factor for the squared differences in each channel of that space.
    mask : path, Pillow image or array, optional
        True, or not zero, on the pixels to use. For a collection: one for all, a list, or a path in
        which ``{name}`` stands for each image's name without its suffix.
    alpha : bool
        Whether the last channel is transparency, where the source does not say so itself.
    page : int, optional
        Which page or frame, from 0, of a file that has several.
    weights : path, Pillow image or array, optional
        The importance of each pixel. Pixels of weight zero are unused.
    balance : float
        From 0, where colours weigh by their area, to 1, where all distinct colours weigh alike.
    max_leaves : int, optional
        If there are more distinct values, make at most so many fine cells the leaves.
    skip_unreadable : bool
        Leave out, with a warning, the images of a collection that cannot be read.
    workers : int, optional
        Threads; all usable cores by default. The result does not depend on it.
    executor : dask.distributed.Client, optional
        Reads and writes the pieces on a cluster. The result does not depend on it.
    progress : callable, optional
        Called as ``progress(stage, done)``, with ``done`` from 0 to 1 within each named stage.
    """
    plan = Plan(method, superpixels, n_superpixels, tune, connectivity)
    where = Space(space, channel_weights)
    check_balance(balance)
    is_album = is_collection(source)
    needs = {
        "a collection": is_album,
        "max_leaves": max_leaves is not None and checked_count(max_leaves, "max_leaves"),
        "an executor": executor is not None,
    }
    need = next((name for name, is_given in needs.items() if is_given), None)
    is_spatial = plan.is_spatial or weights is not None
    if need and is_spatial:
        raise InputError(
            f"{need} cannot be combined with weights, spatial superpixels or connected Ward"
        )
    if max_leaves and balance:
        raise InputError("balance needs the distinct values, so it cannot go with max_leaves")
    if executor is not None and not hasattr(executor, "nthreads"):
        raise TypeError(f"executor must be a dask.distributed.Client, not {executor!r}")
    members = list_members(source, mask, alpha, page)
    inputs = [*files_of(members), weights, superpixels]
    if out is not None:
        check_outputs([out], identities(inputs))
    with Team(workers, progress) as team:
        if not need and (out is None or is_spatial or not _is_large(members[0].source, page)):
            subject = Subject.read(
                members[0].source,
                space=space,
                channel_weights=channel_weights,
                mask=members[0].mask,
                alpha=alpha,
                page=page,
                weights=weights,
                balance=balance,
            )
            hierarchy = plan.run(subject, team, marks(inputs))
            if out is not None:
                hierarchy.save(out)
            return hierarchy
        from .piecewise.passes import Passes

        members = [member.anywhere() if executor else member for member in members]
        with scratch_file() if out is None else nullcontext(out) as path:
            passes = Passes(members, is_album, marks(inputs), skip_unreadable, team, executor)
            passes.build(path, plan, where, float(balance), max_leaves)
            return load(path, workers=workers)


@contextmanager
def scratch_file() -> Iterator[Path]:
    """A path for a hierarchy that is not to be kept. Once open, it outlives its name."""
    with TemporaryDirectory(prefix="wardseg-", ignore_cleanup_errors=True) as folder:
        yield Path(folder, "hierarchy.h5")


def _is_large(source: Source, page: int | None) -> bool:
    found = scan(source, page)
    return found is not None and found.is_large
