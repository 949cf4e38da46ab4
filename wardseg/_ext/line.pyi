from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

def best_ranges(
    values: NDArray, weights: NDArray, n: int, tick: Callable[[], None]
) -> NDArray[np.int32]: ...
