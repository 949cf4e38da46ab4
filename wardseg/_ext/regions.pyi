import numpy as np
from numpy.typing import NDArray

def flat_regions(
    values: NDArray[np.int32], diagonal: bool
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]: ...
def measure(
    objects: NDArray, count: int, index: NDArray, values: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
def borders_of_small(
    labels: NDArray[np.int32], sizes: NDArray[np.int64], least: int, diagonal: bool
) -> NDArray[np.int32]: ...
