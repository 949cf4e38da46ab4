"""Opening inputs with a clear error, and replacing outputs whole or not at all."""

import hashlib
import os
import re
import shutil
from collections.abc import Hashable, Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from .errors import InputError, MissingFileError, WardsegError

PathLike = str | os.PathLike[str]
SAMPLES, SAMPLE_BYTES = 16, 512  # of a file's content, in its mark


def leading_bytes(path: PathLike, count: int = 64) -> bytes:
    """The start of a file, by which its format is known."""
    try:
        with open(path, "rb") as file:
            return file.read(count)
    except FileNotFoundError:
        raise MissingFileError(f"{path}: no such file; check the name") from None
    except OSError as error:
        if os.path.isdir(path):
            raise WardsegError(f"{path} is a folder; give one file here") from None
        raise WardsegError(f"{path}: cannot be read: {error.strerror}") from None


def is_hdf5(path: PathLike) -> bool:
    return leading_bytes(path).startswith(b"\x89HDF\r\n\x1a\n")


def check_destination(path: PathLike) -> Path:
    """The file that writing to a path would replace. Refuses what cannot be one."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise MissingFileError(f"{path}: its folder does not exist; create it first")
    if target.exists() and not target.is_file():
        raise WardsegError(f"{path} is not an ordinary file; name a file to write")
    return target


def identities(inputs: Iterable[object]) -> set[Hashable]:
    """Of the files among some inputs, for `check_outputs`."""
    return {_identity(path) for path in _existing(inputs)}


def marks(inputs: Iterable[object]) -> frozenset[str]:
    """Digests by which those files are known later: by place or, if moved, by name and content."""
    return frozenset(mark for path in _existing(inputs) for mark in _marks(path))


def check_outputs(outputs: Iterable[PathLike], protected: Set[Hashable]) -> None:
    """Before any work, refuse outputs that cannot be written, or have these identities or marks."""
    targets = set()
    for output in outputs:
        if (target := check_destination(output)) in targets:
            raise InputError(f"{output} is named twice; give each output its own file")
        targets.add(target)
        if target.exists() and _identity(target) in protected:
            raise InputError(f"{output} is an input; name another file to write")
        if not protected.isdisjoint(marks([output])):
            raise InputError(
                f"{output} is an original of this hierarchy; name another file to write"
            )


def _existing(inputs: Iterable[object]) -> list[PathLike]:
    return [path for path in inputs if isinstance(path, str | os.PathLike) and os.path.isfile(path)]


def _marks(path: PathLike) -> list[str]:
    size = os.path.getsize(path)
    content = os.fsencode(f"{Path(path).name} {size} ")
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        for k in range(SAMPLES):
            file.seek(size * k // SAMPLES)
            content += file.read(SAMPLE_BYTES)
    texts = os.fsencode(os.path.realpath(path)), content
    return [hashlib.blake2b(text, digest_size=8).hexdigest() for text in texts]


def _identity(path: PathLike) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a path to write to, whose file takes the place of ``path`` once it is safely on disk."""
    target = check_destination(path)
    draft = target.with_name(f".wardseg-{os.urandom(6).hex()}.part")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)  # before any data, in case the file is private
        yield draft
        with open(draft, "rb+") as file:
            os.fsync(file.fileno())
        os.replace(draft, target)
    except WardsegError:
        raise
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise WardsegError(f"{path}: cannot be written: {reason}") from error
    finally:
        draft.unlink(missing_ok=True)


def without_suffix(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def file_stems(names: Iterable[str]) -> list[str]:
    """Names without folders or suffixes that differ on any file system."""
    taken: dict[str, str] = {}
    for source in names:
        stem = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", without_suffix(source)).lstrip(".") or "image"
        name, copies = stem, 1
        while name.casefold() in taken:
            copies += 1
            name = f"{stem}_{copies}"
        taken[name.casefold()] = name
    return list(taken.values())
