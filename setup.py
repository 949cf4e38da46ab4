"""Build the kernels in ext/ into wardseg/_ext/. WARDSEG_CHECKED=1 checks every array index."""

import os
import shutil
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

checked = os.environ.get("WARDSEG_CHECKED") == "1"

# Cython finds a cimported module by its package path, so the sources are staged under one.
stage = Path("build", "cython-checked" if checked else "cython")
package = stage / "wardseg" / "_ext"
shutil.copytree("ext", package, dirs_exist_ok=True)
for folder in (package, package.parent):
    if not (folder / "__init__.py").exists():
        (folder / "__init__.py").touch()

# Without fused multiply-add, every instruction set rounds alike and builds the same hierarchy.
flags = ["-O1" if checked else "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]
flags += ["-fno-trapping-math", "-fno-wrapv", "-Wno-unused-function"]

extensions = [
    Extension(
        f"wardseg._ext.{source.stem}",
        [str(package / source.name)],
        extra_compile_args=[] if sys.platform == "win32" else flags,
    )
    for source in sorted(Path("ext").glob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        include_path=[str(stage)],
        compiler_directives={
            "language_level": 3,
            "boundscheck": checked,
            "initializedcheck": checked,
            "wraparound": False,
            "cdivision": True,
            "show_performance_hints": not checked,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
