"""What wardseg raises, and the checks of plain arguments."""

import operator
from collections.abc import Collection, Sequence
from typing import SupportsIndex


class WardsegError(Exception):
    """Base of the errors that bad files, unusable images and refused sizes raise."""


class InputError(WardsegError, ValueError):
    """An argument or an image that cannot be used."""


class MissingFileError(WardsegError, FileNotFoundError):
    """A file or folder that is not there."""


class WardsegWarning(UserWarning):
    """Images of a collection were left out or converted."""


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + f" and {len(names) - 5:,} more" * (len(names) > 5)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("es" if noun.endswith("s") else "s") * (count != 1)


def checked_count(value: SupportsIndex, name: str) -> int:
    """A whole number of at least one."""
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None
    if count < 1:
        raise InputError(f"{name} must be at least 1, not {count}")
    return count


def check_connectivity(connectivity: object) -> None:
    if connectivity not in (4, 8):
        raise InputError(f"connectivity must be 4 or 8, not {connectivity!r}")


def check_choice(value: object, choices: Collection[str], name: str) -> None:
    """Refuse a value that is not one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
