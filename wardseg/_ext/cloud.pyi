import numpy as np
from numpy.typing import NDArray

from ..parallel import Team

BLOCK_POINTS: int

class Cloud:
    size: int
    channels: int
    dims: int
    energy: float
    def __init__(
        self,
        points: NDArray,
        weights: NDArray,
        starts: NDArray,
        origin: NDArray,
        scale: float,
        team: Team | None = None,
    ) -> None: ...
    def bounds(self, n_cells: int) -> NDArray[np.int64]: ...
    def points(self) -> tuple[NDArray[np.float32], NDArray[np.float64]]: ...
    def coarsen(self, n_cells: int) -> Cloud: ...
