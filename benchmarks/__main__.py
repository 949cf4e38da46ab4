"""Time wardseg beside its peers: ``python -m benchmarks [--images FOLDER] [NAME ...]``."""

import argparse
import compileall
import os
import platform
from importlib import metadata
from pathlib import Path

from . import commands, core, explorer, features, large, objects, quality  # noqa: F401 (importing registers them)
from .harness import BENCHMARKS, Images

PEERS = [
    "numpy",
    "pillow",
    "imagequant",
    "fastcluster",
    "scikit-learn",
    "higra",
    "opencv-python-headless",
    "scikit-image",
    "rasterio",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
parser.add_argument("--images", type=Path, default=Path("../shared/images"))
args = parser.parse_args()
compileall.compile_dir(Path(__file__).parents[1] / "wardseg", quiet=1)  # as pip would

print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
print(", ".join(f"{name} {metadata.version(name)}" for name in PEERS))
for name in args.names or BENCHMARKS:
    print(f"\n## {name}: {BENCHMARKS[name].__doc__}")
    BENCHMARKS[name](Images(args.images))
