import numpy as np
from numpy.typing import NDArray

from ..parallel import Team
from .forest import Forest

def tree_order(
    forest: Forest,
    counts: NDArray,
    team: Team,
    leaf_of: NDArray | None = None,
    ranks: NDArray | None = None,
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]: ...
