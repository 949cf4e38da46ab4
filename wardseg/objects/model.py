"""A Gaussian model of an object's colour."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..files import PathLike
from ..images.read import Source
from ..images.spaces import Colouring
from ..index.leaves import Leaves
from ..index.subject import Subject
from ..parallel import Team
from ..results.names import srgb_of
from ..tables import reading_document, save_document

KIND, VERSION = "colour model", 1
FLOOR = (1.5 / 255) ** 2  # added to each variance, so that one flat colour is a model too


@dataclass(frozen=True, eq=False)
class ColorModel:
    """The mean and covariance of colours in the HSV cone, where reds meet across hue zero."""

    mean: NDArray[np.float64]
    covariance: NDArray[np.float64]

    @classmethod
    def train(
        cls, images: Source | Sequence[Source], masks: Source | Sequence[Source] | None = None
    ) -> "ColorModel":
        """Fit the pixels under a mask of each image, or else under polygons drawn on each."""
        sources = _listed(images)
        if masks is None:
            from .polygons import draw_mask

            masks = [draw_mask(source) for source in sources]
        if len(_listed(masks)) != len(sources):
            raise InputError(f"{len(sources)} images need as many masks, not {len(_listed(masks))}")
        samples = []
        for source, mask in zip(sources, _listed(masks), strict=True):
            subject = Subject.read(source)
            marked = subject.masked(mask)
            if marked is not None:
                with Team() as team:
                    leaves = marked.index(team).leaves
                samples.append((_cone(leaves), leaves.counts))
        if not samples:
            raise InputError("no pixel is marked in any image")
        points, counts = map(np.concatenate, zip(*samples, strict=True))
        mean = np.average(points, axis=0, weights=counts)
        scatter = (points - mean).T @ ((points - mean) * counts[:, None])
        return cls(mean, scatter / counts.sum())

    @classmethod
    def load(cls, path: PathLike) -> "ColorModel":
        with reading_document(path, KIND, VERSION) as record:
            mean, covariance = (
                np.array(record["mean"], float),
                np.array(record["covariance"], float),
            )
            if (mean.shape, covariance.shape) != ((3,), (3, 3)) or not np.isfinite(
                [mean, *covariance]
            ).all():
                raise ValueError("it needs three channels of numbers")
            np.linalg.cholesky(covariance + FLOOR * np.eye(3))
        return cls(mean, covariance)

    def save(self, path: PathLike) -> None:
        """Write it as JSON."""
        numbers = {"mean": self.mean.tolist(), "covariance": self.covariance.tolist()}
        save_document(path, KIND, VERSION, numbers)

    def _covers(self, leaves: Leaves, coverage: float) -> NDArray[np.bool_]:
        """Which leaves lie in the ellipsoid that holds this share of the model's probability."""
        from scipy.special import chdtri

        if not 0 < coverage < 1:
            raise InputError(f"coverage must be a probability between 0 and 1, not {coverage}")
        whitening = np.linalg.inv(np.linalg.cholesky(self.covariance + FLOOR * np.eye(3)))
        offsets = np.einsum("ij,kj->ik", whitening, _cone(leaves) - self.mean)
        return (offsets**2).sum(axis=0) <= chdtri(3, 1 - coverage)


def _cone(leaves: Leaves) -> NDArray[np.float64]:
    return Colouring(1).cone(srgb_of(leaves))


def _listed(sources: Source | Sequence[Source]) -> list:
    return list(sources) if isinstance(sources, list | tuple) else [sources]
