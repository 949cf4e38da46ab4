"""Opening inputs with a clear error, and replacing outputs whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import MissingFileError, WardsegError

PathLike = str | os.PathLike[str]


def leading_bytes(path: PathLike, count: int = 64) -> bytes:
    """The start of a file, by which its format is known."""
    try:
        with open(path, "rb") as file:
            return file.read(count)
    except FileNotFoundError:
        raise MissingFileError(f"{path}: no such file; check the name") from None
    except OSError as error:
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
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise WardsegError(f"{path}: cannot be written: {reason}") from error
    finally:
        draft.unlink(missing_ok=True)
