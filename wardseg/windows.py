"""Whether a window can be opened."""

import matplotlib.pyplot as plt
from matplotlib.backends import BackendFilter, backend_registry

from .errors import WardsegError


def check_display(remedy: str) -> None:
    if plt.get_backend().lower() in backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE):
        raise WardsegError(
            f"there is no display, or no toolkit such as Tk, to open a window on; {remedy}"
        )
