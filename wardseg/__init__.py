"""One Ward hierarchy of an image's pixels, and from it any N-colour approximation at once."""

from ._ext.forest import Forest
from .approximation import Approximation
from .baselines.comparison import compare
from .baselines.kmeans import kmeans
from .baselines.otsu import otsu
from .baselines.report import Comparison
from .building import build
from .errors import WardsegError, WardsegWarning
from .hierarchy import Hierarchy, load
from .objects.detection import Detection
from .objects.detectors import detect
from .objects.hue_kmeans import HueKMeans
from .objects.model import ColorModel
from .stages.improving import improve
from .stages.ward import linkage

__version__ = "0.2.0"
__all__ = [
    "Approximation",
    "ColorModel",
    "Comparison",
    "Detection",
    "Forest",
    "Hierarchy",
    "HueKMeans",
    "WardsegError",
    "WardsegWarning",
    "build",
    "compare",
    "detect",
    "improve",
    "kmeans",
    "linkage",
    "load",
    "otsu",
]
