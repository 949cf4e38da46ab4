import numpy as np
from numpy.typing import NDArray

from .cloud import Cloud

class Seeder:
    def __init__(self, cloud: Cloud, first: int) -> None: ...
    def add(self, draws: NDArray[np.float64]) -> int: ...
