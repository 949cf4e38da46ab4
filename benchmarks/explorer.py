"""The explorer: a step of the slider, the first screen, and the page."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import wardseg
from wardseg.viewer.state import Explorer
from wardseg.viewer.window import offscreen

from .harness import Images, benchmark, row, seconds


def _steps(hierarchy: wardseg.Hierarchy) -> list[float]:
    """Milliseconds from a new N to the finished canvas, across the slider's range."""
    screen = offscreen(Explorer(hierarchy))
    screen.figure.canvas.draw()

    def step(n: int) -> None:
        screen.explorer.set_n(n)
        screen.refresh()

    ns = np.unique(np.geomspace(1, hierarchy.n_leaves, 100).astype(int))
    return [1e3 * seconds(step, int(n), repeats=1) for n in ns]


@benchmark
def explorer(images: Images) -> None:
    """drawing a slider step; a whole process from a saved file to a drawn screen; the page"""
    row("", "median, ms", "95%, ms", "worst, ms", "open, s", "page, MB")
    with tempfile.TemporaryDirectory() as folder:
        saved, page = Path(folder, "a.h5"), Path(folder, "a.html")
        for name, image in [next(images.photos()), *images.large()]:
            wardseg.build(image).save(saved)
            times = np.percentile(_steps(wardseg.load(saved)), [50, 95, 100])
            command = [sys.executable, "-m", "wardseg", "view", saved, "-o", f"{folder}/a.png"]
            opening = seconds(subprocess.check_output, command, repeats=2)
            wardseg.load(saved).view(path=page)
            row(name, *times, opening, page.stat().st_size / 1e6)
