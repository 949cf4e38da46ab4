"""One Ward hierarchy of an image's pixels, and from it any N-colour approximation at once."""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._ext.forest import Forest as Forest
    from .approximation import Approximation as Approximation
    from .baselines.comparison import compare as compare
    from .baselines.kmeans import kmeans as kmeans
    from .baselines.otsu import otsu as otsu
    from .baselines.report import Comparison as Comparison
    from .building import build as build
    from .clustering.ward import linkage as linkage
    from .errors import WardsegError as WardsegError
    from .errors import WardsegWarning as WardsegWarning
    from .hierarchy import Hierarchy as Hierarchy
    from .hierarchy import load as load
    from .objects.detection import Detection as Detection
    from .objects.detectors import detect as detect
    from .objects.hue_kmeans import HueKMeans as HueKMeans
    from .objects.model import ColorModel as ColorModel
    from .stages.improving import improve as improve

__version__ = "0.2.0"

# A name's module is imported at its first use, so that a program waits only for what it needs.
_MODULES = {
    "Approximation": "approximation",
    "ColorModel": "objects.model",
    "Comparison": "baselines.report",
    "Detection": "objects.detection",
    "Forest": "_ext.forest",
    "Hierarchy": "hierarchy",
    "HueKMeans": "objects.hue_kmeans",
    "WardsegError": "errors",
    "WardsegWarning": "errors",
    "build": "building",
    "compare": "baselines.comparison",
    "detect": "objects.detectors",
    "improve": "stages.improving",
    "kmeans": "baselines.kmeans",
    "linkage": "clustering.ward",
    "load": "hierarchy",
    "otsu": "baselines.otsu",
}

if not TYPE_CHECKING:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'wardseg' has no attribute {name!r}")
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
