"""Whole processes: against pngquant, starting up, every command, and a second worker."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import wardseg

from .harness import WARDSEG, Images, benchmark, command, row, seconds, summary
from .large import mosaic
from .scenes import deepened, photograph


def _run(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL)


@benchmark
def pngquant(images: Images) -> None:
    """wardseg slice photo.png -n 256 against pngquant --nofs"""
    if not shutil.which("pngquant"):
        return print("skipped: pngquant is not installed")
    print("pngquant", subprocess.check_output(["pngquant", "--version"], text=True).strip())
    row("", "megapixels", "ours, s", "theirs, s", "faster", "size")
    large, ratios = [*images.large(), ("grainy", photograph(8_000_000))], []
    large += [(f"{name}, cropped", image[:2450, :3270]) for name, image in large[:2]]
    with tempfile.TemporaryDirectory() as folder:
        source, ours, theirs = (Path(folder, f"{name}.png") for name in "abc")
        for name, image in [*large, next(images.others())]:
            Image.fromarray(image).save(source)
            our_time = seconds(command, "slice", source, "-n", 256, "-o", ours)
            their_time = seconds(_run, "pngquant", "--nofs", "-f", "-o", theirs, source)
            ratios.append((their_time / our_time, ours.stat().st_size / theirs.stat().st_size))
            row(name, image.size / 3e6, our_time, their_time, *ratios[-1])
    faster, size = zip(*ratios[: len(large)], strict=True)
    summary("8 to 20 megapixels, faster", list(faster), "2.5")
    summary("8 to 20 megapixels, size", list(size), "at most 1.3")


@benchmark
def startup(_: Images) -> None:
    """whole processes, over one that imports NumPy"""
    python = sys.executable, "-c"
    numpy = seconds(_run, *python, "import numpy", repeats=20)
    for name, words in {
        "import wardseg": (*python, "import wardseg"),
        "wardseg --help": (*WARDSEG, "--help"),
        "wardseg slice --help": (*WARDSEG, "slice", "--help"),
        "from wardseg import build": (*python, "from wardseg import build"),
    }.items():
        row(name, ours := seconds(_run, *words, repeats=20), ours / numpy)


COMMANDS = """build a.png -o a.h5
info a.h5
slice a.h5 -n 16 -o out.png
slice a.png -n 16 -o out.png
slice a.h5 -n 16 --labels -o out.tif
slice a.h5 -n 16 --refine -o out.png
slice a.h5 -n 16 --despeckle 9 -o out.png
palette a.h5 -n 8 -o out.csv
areas a.h5 -n 8 -o out.csv
apply a.h5 b.png -n 8 -o out.png
view a.h5 -o out.png
view a.h5 -o out.html
compare a.png -o out.html
train a.png --masks mask.png -o model.json
detect a.png --model model.json -o out.csv
detect a.png --hue red -o out.png
improve a.png labels.png -o out.png""".splitlines()


@benchmark
def commands(_: Images) -> None:
    """every command, in seconds; and on the larger, over a process that opens and saves the PNG"""
    columns = []
    for pixels in (250_000, 12_000_000):
        with tempfile.TemporaryDirectory() as folder:
            image = photograph(pixels)
            planes = {"a": image, "b": image[::-1] // 8 * 7, "mask": image[..., 0] > 200}
            for name, plane in (planes | {"labels": image[..., 1] // 32}).items():
                Image.fromarray(plane).save(f"{folder}/{name}.png", compress_level=1)
            lines = [[f"{folder}/{w}" if "." in w else w for w in c.split()] for c in COMMANDS]
            columns.append([seconds(command, *words, repeats=3) for words in lines])
            copy = f"Image.open('{folder}/a.png').save('{folder}/out.png', compress_level=1)"
            one_pass = seconds(_run, sys.executable, "-c", f"from PIL import Image; {copy}")
    row("", "0.25 MP", "12 MP", "over a copy")
    for line, small, large in zip(COMMANDS, *columns, strict=True):
        row(line[:36], small, large, large / one_pass)


@benchmark
def workers(images: Images) -> None:
    """large builds with two workers against one"""
    photos, ratios = dict(images.large()), []
    first = next(iter(photos.values()))
    row("", "one, s", "two, s", "faster")
    with tempfile.TemporaryDirectory() as folder:
        mosaic(images, tiff := Path(folder, "a.tif"), 8192, 12288)
        for name, source, options in [
            *((name, photo, {}) for name, photo in photos.items()),
            ("the first in Lab", first, {"space": "lab"}),
            ("the first by exact Ward", first, {"method": "exact"}),
            ("the first in 16 bits", deepened(first), {}),
            ("100 megapixels, out=", tiff, {"out": Path(folder, "a.h5")}),
            ("100 images", np.array_split(first, 100), {}),
        ]:
            one, two = np.min(
                [
                    [seconds(wardseg.build, source, workers=n, **options) for n in (1, 2)]
                    for _ in "ab"
                ],
                0,
            )
            row(name, one, two, one / two)
            ratios.append(one / two)
    summary("faster", ratios, "1.6")
