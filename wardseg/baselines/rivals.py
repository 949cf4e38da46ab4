"""Every flat method that `compare` can run, all on the same leaves."""

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, WardsegError
from ..images.raster import WHOLE
from ..index.subject import Indexed
from ..parallel import Team
from .kmeans import KMeans
from .otsu import otsu_classes

Classes = NDArray[np.integer]  # by leaf, (L,); or by pixel, (H, W)


class Rival(NamedTuple):
    run: Callable[[Indexed, int, int, Team], Classes]  # takes n and a seed
    is_random: bool = False
    module: str | None = None
    package: str | None = None

    def load(self) -> ModuleType | None:
        """Import the library that it needs, so that neither a lack nor the wait comes later."""
        try:
            return importlib.import_module(self.module) if self.module else None
        except ImportError:
            raise WardsegError(f"this comparison needs `pip install {self.package}`") from None


def _kmeans(indexed: Indexed, n: int, seed: int, team: Team) -> Classes:
    return KMeans(seed=seed).classes(indexed.leaves, n, team)


def _kmeans_l1(indexed: Indexed, n: int, seed: int, team: Team) -> Classes:
    return KMeans(seed=seed, metric="l1").classes(indexed.leaves, n, team)


def _otsu(indexed: Indexed, n: int, seed: int, team: Team) -> Classes:
    return otsu_classes(indexed.leaves, n, team)


def _scikit_learn(indexed: Indexed, n: int, seed: int, team: Team) -> Classes:
    from sklearn import cluster

    model = cluster.KMeans(n, n_init=1, random_state=seed)
    return model.fit(indexed.leaves.points, sample_weight=indexed.leaves.weights).labels_


def _opencv(indexed: Indexed, n: int, seed: int, team: Team) -> Classes:
    import cv2

    index = indexed.image.index[WHOLE].copy()
    points = indexed.leaves.points.astype(np.float32)[index[index >= 0]]
    if n == 1:  # OpenCV would take a single pixel's channels for points
        return np.minimum(index, 0)
    cv2.setRNGSeed(seed + 1)
    # The same stop as ours, which OpenCV wants as the largest move of one centre.
    move = float(np.sqrt(KMeans.tol * points.var(axis=0, dtype=np.float64).mean() / n))
    stop = cv2.TERM_CRITERIA_MAX_ITER + cv2.TERM_CRITERIA_EPS, KMeans.max_iter, move
    index[index >= 0] = cv2.kmeans(points, n, None, stop, 1, cv2.KMEANS_PP_CENTERS)[1].ravel()
    return index


def _libimagequant(indexed: Indexed, n: int, seed: int, team: Team) -> Classes:
    import imagequant

    index, values = indexed.image.index[WHOLE].copy(), indexed.leaves.values
    used = index >= 0
    rgba = np.full((len(values), 4), 255, np.uint8)
    rgba[:, :3] = values
    height, width = index.shape if used.all() else (1, int(used.sum()))
    data = rgba.view(np.uint32)[index[used]].tobytes()
    labels, _ = imagequant.quantize_raw_rgba_bytes(data, width, height, 0.0, max(n, 2))
    index[used] = np.frombuffer(labels, np.uint8) * (n > 1)
    return index


RIVALS = {
    "kmeans": Rival(_kmeans, is_random=True),
    "kmeans-l1": Rival(_kmeans_l1, is_random=True),
    "otsu": Rival(_otsu),
    "sklearn": Rival(_scikit_learn, True, "sklearn.cluster", "scikit-learn"),
    "opencv": Rival(_opencv, True, "cv2", "opencv-python-headless"),
    "libimagequant": Rival(_libimagequant, False, "imagequant", "imagequant"),
}


def check_fair(name: str, indexed: Indexed, most: int) -> None:
    """Refuse a rival that cannot be given the same problem as the others."""
    leaves = indexed.leaves
    if name == "opencv" and leaves.own_weights is not None:
        raise InputError("OpenCV's k-means takes no weights; compare with sklearn instead")
    is_8_bit = leaves.values.dtype == np.uint8 and leaves.colouring
    if name == "libimagequant" and not (leaves.is_plain and is_8_bit and most <= 256):
        raise InputError(
            "libimagequant takes only 8-bit grey or RGB, up to 256 colours, and no space or weights"
        )
