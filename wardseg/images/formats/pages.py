"""Files that hold several images."""

import operator

from ...errors import InputError


def choose_page(name: object, page: int | None, count: int) -> int:
    """The page to read. Only a single one may go without saying."""
    if page is None and count > 1:
        raise InputError(
            f"{name} holds {count} pages or frames; choose one with --page (page= in Python), "
            f"from 0 to {count - 1}"
        )
    if not 0 <= operator.index(page or 0) < count:
        raise InputError(f"{name} has no page {page}; its pages are 0 to {count - 1}")
    return operator.index(page or 0)
