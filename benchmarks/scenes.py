"""Images of any size that are not photographs, or not plain ones. None played a part in tuning."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw
from skimage import data


def _side(pixels: int) -> int:
    return int(pixels**0.5)


def _grain(shape: tuple[int, ...], deviation: float) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32) * deviation


def photograph(pixels: int) -> np.ndarray:
    """Enlarged, with a sensor's grain."""
    smooth = np.asarray(Image.fromarray(data.coffee()).resize((_side(pixels),) * 2))
    return (smooth + _grain(smooth.shape, 1.5)).clip(0, 255).astype(np.uint8)


def screenshot(pixels: int) -> np.ndarray:
    """Smooth lettering on one flat background."""
    side, rng = _side(pixels), np.random.default_rng(0)
    page = Image.new("RGB", (side, side), "white")
    for top in range(0, side, 14):
        text = "".join(rng.choice(list("etaoin shrdlu cmfw"), side // 4))
        ImageDraw.Draw(page).text((2, top), text, tuple(rng.integers(0, 3, 3) * 60))
    return np.asarray(page)


def drawing(pixels: int) -> np.ndarray:
    """Single specks of a few colours on one flat background."""
    side, rng = _side(pixels), np.random.default_rng(0)
    specks = rng.integers(0, 8, (side, side, 3), np.uint8) * 32
    return specks * (rng.random((side, side, 1)) < 0.05)


def scan(pixels: int) -> np.ndarray:
    """Lettering on yellowed paper."""
    page = screenshot(pixels) * np.float32([0.85, 0.82, 0.7]) + 20
    return (page + _grain(page.shape, 3)).clip(0, 255).astype(np.uint8)


def gradient(pixels: int) -> np.ndarray:
    y, x = np.indices((_side(pixels),) * 2) * 255.9 / _side(pixels)
    return np.dstack([x, y, (x + y) / 2]).astype(np.uint8)


def noise(pixels: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (_side(pixels), _side(pixels), 3), np.uint8)


def deepened(image: np.ndarray, bands: int = 3) -> np.ndarray:
    """16 bits, with grain. Further bands are bent mixtures of the first three."""
    levels = image.astype(np.float32) / 255
    mixtures = np.random.default_rng(0).dirichlet([0.5] * 3, bands - 3).T.astype(np.float32)
    levels = np.dstack([levels, levels**1.5 @ mixtures])
    return (65535 * levels + _grain(levels.shape, 200)).clip(0, 65535).astype(np.uint16)


EIGHT_BIT: dict[str, Callable[[int], np.ndarray]] = {
    scene.__name__: scene for scene in (photograph, screenshot, drawing, scan, gradient, noise)
}
