from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

def halve(rows: NDArray[np.float64], shift: float) -> tuple[int, int, float]: ...
def cut_cells(
    rows: NDArray[np.float64], n_cells: int, tick: Callable[[], None]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
