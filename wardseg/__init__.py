"""One Ward hierarchy of an image's pixels, and from it any N-colour approximation at once."""

from ._ext.forest import Forest
from .approximation import Approximation
from .baselines.comparison import compare
from .baselines.kmeans import kmeans
from .baselines.otsu import otsu
from .baselines.report import Comparison
from .errors import WardsegError
from .hierarchy import Hierarchy, load
from .stages.pipeline import build
from .stages.ward import linkage

__version__ = "0.1.0"
__all__ = [
    "Approximation",
    "Comparison",
    "Forest",
    "Hierarchy",
    "WardsegError",
    "build",
    "compare",
    "kmeans",
    "linkage",
    "load",
    "otsu",
]
