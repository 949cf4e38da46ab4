import numpy as np
from numpy.typing import NDArray

def list_entries(
    keys: NDArray, start: int, stop: int, used: NDArray | None, entries: NDArray
) -> None: ...
def settle(keys: NDArray, entries: NDArray, marks: NDArray) -> int: ...
def number(
    keys: NDArray,
    entries: NDArray,
    marks: NDArray,
    first: int,
    values: NDArray,
    counts: NDArray,
    numbers: NDArray,
) -> None: ...
def locate(known: NDArray, keys: NDArray) -> NDArray[np.int32]: ...
def scatter(keys: NDArray) -> NDArray[np.uint64]: ...
