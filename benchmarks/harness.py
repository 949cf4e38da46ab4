"""Inputs, timing and printing that every benchmark shares."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

WARDSEG = [sys.executable, "-m", "wardseg"]
BENCHMARKS: dict[str, Callable[["Images"], None]] = {}


def benchmark(function: Callable[["Images"], None]) -> Callable[["Images"], None]:
    BENCHMARKS[function.__name__] = function
    return function


class Images:
    """The photographs in a folder's photos/ and large/, or stand-ins where there are none."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def photos(self) -> Iterator[tuple[str, np.ndarray]]:
        return self._read("photos") if (self.folder / "photos").is_dir() else self.others()

    def large(self) -> Iterator[tuple[str, np.ndarray]]:
        if (self.folder / "large").is_dir():
            return self._read("large")
        return iter(
            [("coffee, enlarged", np.asarray(Image.fromarray(data.coffee()).resize((5400, 3600))))]
        )

    @staticmethod
    def others() -> Iterator[tuple[str, np.ndarray]]:
        """Photographs that played no part in tuning."""
        for name in ("coffee", "chelsea", "rocket", "immunohistochemistry", "hubble_deep_field"):
            yield name, getattr(data, name)()

    def _read(self, name: str) -> Iterator[tuple[str, np.ndarray]]:
        for path in sorted((self.folder / name).iterdir()):
            if path.suffix in (".png", ".jpg"):
                yield path.stem, np.asarray(Image.open(path).convert("RGB"))


def seconds(
    function: Callable[..., object], *args: object, repeats: int = 5, **options: object
) -> float:
    """The best of some runs; fewer once they have taken three seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < 3:
        start = time.perf_counter()
        function(*args, **options)
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(setup: str, work: str) -> float:
    """How far ``work`` raises a fresh process's resident memory above where ``setup`` left it."""
    program = f"""
import numpy as np, wardseg
def status(key): return int(open("/proc/self/status").read().split(key)[1].split()[0])
{setup}
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS:")
{work}
print(status("VmHWM:") - before)"""
    return int(subprocess.check_output([sys.executable, "-c", program]).split()[-1]) * 1.024e-3


def command(*words: object) -> None:
    subprocess.run([*WARDSEG, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def command_cost(*words: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of one run of the command."""
    program = f"""
import sys; from wardseg.__main__ import run
sys.argv[1:] = {list(map(str, words))}; assert run() == 0
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
    start = time.perf_counter()
    peak = int(subprocess.check_output([sys.executable, "-c", program]).split()[-1])
    return time.perf_counter() - start, peak * 1.024e-3


def geometric_mean(values: object) -> float:
    return float(np.exp(np.mean(np.log(np.asarray(values)))))


def row(name: str, *cells: object) -> None:
    print(f"{name:<36}", *(f"{c:>11.4g}" if isinstance(c, float) else f"{c!s:>11}" for c in cells))


def summary(name: str, ratios: list[float], target: str) -> None:
    spread = f"{min(ratios):.5g} to {max(ratios):.5g}"
    print(f"=> {name}: {geometric_mean(ratios):.5g} ({spread}); target {target}", flush=True)
