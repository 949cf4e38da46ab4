"""From what a user names, to the images of a build."""

import os
import warnings
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, WardsegError, WardsegWarning, some_of
from ..files import without_suffix
from ..images.formats import SIDECARS, is_image, is_own_output
from ..images.read import Source, is_several


class Member(NamedTuple):
    name: str
    source: Source
    mask: Source | None
    alpha: bool
    page: int | None

    def anywhere(self) -> "Member":
        """With paths that do not depend on the working folder."""
        source, mask = (
            Path(item).absolute() if isinstance(item, str | os.PathLike) else item
            for item in (self.source, self.mask)
        )
        assert source is not None
        return self._replace(source=source, mask=mask)


def files_of(members: list[Member]) -> list[object]:
    return [item for member in members for item in (member.source, member.mask)]


def is_collection(source: Any) -> bool:
    is_folder = isinstance(source, str | os.PathLike) and os.path.isdir(source)
    return is_folder or is_several(source)


def list_members(source: Any, mask: Any, alpha: bool, page: int | None) -> list[Member]:
    """``mask`` is one for all, one for each, or a path in which ``{name}`` is an image's."""
    sources = list_sources(source)
    names = _names(sources)
    if is_several(mask):
        masks = list(mask)
        if len(masks) != len(sources):
            raise InputError(f"there are {len(sources):,} images, but {len(masks):,} masks")
    elif isinstance(mask, str | os.PathLike):
        masks = [os.fspath(mask).replace("{name}", without_suffix(name)) for name in names]
    else:
        masks = [mask] * len(sources)
    return [Member(*parts, alpha, page) for parts in zip(names, sources, masks, strict=True)]


def list_sources(source: Any) -> list[Source]:
    """The images, with those of a folder in order of name."""
    items = source if is_several(source) else [source]
    sources = [found for item in items for found in _expanded(item)]
    if not sources:
        raise InputError("there are no images to build from")
    return sources


def _expanded(item: Source) -> Iterator[Source]:
    if not (isinstance(item, str | os.PathLike) and os.path.isdir(item)):
        yield item
        return
    try:
        paths = [path for path in sorted(Path(item).iterdir()) if not path.name.startswith(".")]
    except OSError as error:
        raise WardsegError(f"{item}: cannot be read: {error.strerror}") from None
    images = {path: is_image(path) for path in paths if not SIDECARS.search(path.name)}
    if not any(images.values()):
        raise InputError(f"{item} holds no images; folders inside it are not searched")
    if others := [path.name for path, is_one in images.items() if not is_one]:
        warnings.warn(f"{item}: left out as not images: {some_of(others)}", WardsegWarning, 2)
    own = {path: is_own_output(path) for path, is_one in images.items() if is_one}
    if any(own.values()) and not all(own.values()):
        names = some_of([path.name for path, is_own in own.items() if is_own])
        warnings.warn(f"{item}: left out as wardseg's own pictures: {names}", WardsegWarning, 2)
        own = {path: is_own for path, is_own in own.items() if not is_own}
    yield from own


def _names(sources: list[Source]) -> list[str]:
    """Paths from the folder that holds them all, which says nothing of the user's machine."""
    paths = [
        Path(os.path.abspath(s)) if isinstance(s, str | os.PathLike) else None for s in sources
    ]
    folders = [path.parent.parts for path in paths if path]
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))))
    names = ["/".join(p.parts[depth:]) if p else f"image-{k}" for k, p in enumerate(paths)]
    return [name.encode(errors="replace").decode() for name in names]
