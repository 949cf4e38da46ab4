"""Where the explorer goes: to a window, a picture or a page."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import check_choice
from ..files import PathLike
from ..hierarchy import Hierarchy
from . import page, window
from .state import Explorer


def check_target(path: PathLike | None) -> None:
    """Refuse, before any work, a window without a display or a file of another kind."""
    if path is None:
        from ..windows import check_display

        check_display("save the view with -o shot.png or -o page.html (path= in Python)")
    else:
        check_choice(Path(path).suffix.lower(), (".png", ".html"), "the view's suffix")


def view(hierarchy: Hierarchy, n: int, bands: Sequence[int] | None, path: PathLike | None) -> None:
    check_target(path)
    explorer = Explorer(hierarchy, n, bands)
    if path is None:
        window.show(explorer)
    elif Path(path).suffix.lower() == ".html":
        page.save_page(path, explorer)
    else:
        window.save_shot(path, explorer)
