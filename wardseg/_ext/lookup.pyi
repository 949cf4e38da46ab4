import numpy as np
from numpy.typing import NDArray

def look_up(table: NDArray, index: NDArray, out: NDArray) -> None: ...
def class_means(
    points: NDArray, weights: NDArray, classes: NDArray, n: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def squared_distances(
    points: NDArray, classes: NDArray, centres: NDArray
) -> NDArray[np.float64]: ...
