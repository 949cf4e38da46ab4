from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

def ward_groups(
    points: NDArray, weights: NDArray, bounds: NDArray[np.int64], tick: Callable[[], None]
) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...
def ward_region(
    rows: NDArray, walls: NDArray, least_weight: float, tick: Callable[[], None]
) -> tuple[NDArray[np.int32], NDArray[np.float64], NDArray[np.float64]]: ...
