import numpy as np
from numpy.typing import NDArray

def transpose_bytes(source: NDArray[np.uint8], out: NDArray[np.uint8]) -> None: ...
