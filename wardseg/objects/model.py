"""A Gaussian model of an object's colour."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, WardsegError
from ..files import PathLike, leading_bytes
from ..images.read import Source
from ..images.spaces import Colouring
from ..indexing import Subject
from ..leaves import Leaves
from ..parallel import Team
from ..tables import as_json, write_text
from .names import srgb_of

FORMAT, VERSION = "wardseg colour model", 1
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
        leading_bytes(path)
        try:
            record = json.loads(Path(path).read_bytes())
            if (record["format"], record["version"]) != (FORMAT, VERSION):
                raise ValueError("it has another format or a newer version")
            mean, covariance = (
                np.array(record["mean"], float),
                np.array(record["covariance"], float),
            )
            if (mean.shape, covariance.shape) != ((3,), (3, 3)) or not np.isfinite(
                [mean, *covariance]
            ).all():
                raise ValueError("it needs three channels of numbers")
            np.linalg.cholesky(covariance + FLOOR * np.eye(3))
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise WardsegError(
                f"{path} is not a colour model as wardseg saves them ({error})"
            ) from None
        return cls(mean, covariance)

    def save(self, path: PathLike) -> None:
        """Write it as JSON."""
        numbers = {"mean": self.mean.tolist(), "covariance": self.covariance.tolist()}
        write_text(path, as_json({"format": FORMAT, "version": VERSION, **numbers}))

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
