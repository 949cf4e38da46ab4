"""Where each image of a collection is written."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ..errors import InputError, WardsegError
from ..files import PathLike
from ..images.raster import Metadata
from ..images.write import WRITERS, suffix_for
from ..index.pixels import Album, entries
from .views import View


def is_for_each(path: PathLike, is_collection: bool) -> bool:
    """Whether a path names a file for each image: it is a folder, or has ``{name}`` in it."""
    text = os.fspath(path)
    is_folder = is_collection and (os.path.isdir(path) or not Path(path).suffix)
    return "{name}" in text or text.endswith(("/", os.sep)) or is_folder


def destinations(path: PathLike, view: View, n: int) -> list[PathLike]:
    """A file for each image in n classes, none of which is an original."""
    about = entries(view._pixels)
    if not is_for_each(path, isinstance(view._pixels, Album)):
        if len(about) > 1:
            raise InputError(
                f"{path} is one file, for {len(about):,} images; name a folder, or use {{name}}"
            )
        return [path]
    originals = {(entry.metadata.name, entry.metadata.file_size) for entry in about}
    stems = zip(about, file_stems(view.sources), strict=True)
    paths = [file_for(path, stem, n, view, entry.metadata) for entry, stem in stems]
    for target in paths:
        if target.is_file() and (target.name, target.stat().st_size) in originals:
            raise InputError(f"{target} is one of the original images; write to another folder")
    return [*paths]


def file_for(path: PathLike, stem: str, n: int, view: View, metadata: Metadata) -> Path:
    """One image's file under a path that `is_for_each`. Its folder is made."""
    pattern, values = os.fspath(path), view._leaves.values
    if "{name}" in pattern:
        target = Path(pattern.replace("{name}", stem))
    else:
        target = Path(path, f"{stem}-{n}{suffix_for(values.shape[1], values.dtype, metadata)}")
    if target.suffix.lower() not in WRITERS:
        raise InputError(f"{path} should end in one of {', '.join(WRITERS)}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WardsegError(f"{target.parent}: cannot be made: {error.strerror}") from None
    return target


def file_stems(sources: Sequence[str]) -> list[str]:
    """Names without folders or suffixes that differ on any file system."""
    taken: dict[str, str] = {}
    for source in sources:
        bare = source.removesuffix(PurePosixPath(source).suffix)
        name = stem = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", bare).lstrip(".") or "image"
        copies = 1
        while name.casefold() in taken:
            copies += 1
            name = f"{stem}_{copies}"
        taken[name.casefold()] = name
    return list(taken.values())
