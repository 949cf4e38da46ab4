from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

class Sieve:
    starts: NDArray[np.int32]
    def __init__(
        self, rows: NDArray[np.float64], n_cells: int, tick: Callable[[], None]
    ) -> None: ...
    def __len__(self) -> int: ...
    def cells_of(self, points: NDArray[np.float64]) -> NDArray[np.int32]: ...
