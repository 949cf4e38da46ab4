"""Deep pixels, a gigapixel file, a thousand images, and what Dask cannot share out."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from distributed import Client, LocalCluster
from PIL import Image
from sklearn.cluster import KMeans

import wardseg

from .harness import Images, benchmark, command_cost, peak_megabytes, row, seconds, summary
from .scenes import deepened


def _resized(image: np.ndarray, pixels: int) -> np.ndarray:
    scale = (pixels / image[..., 0].size) ** 0.5
    return np.asarray(Image.fromarray(image).resize([round(scale * n) for n in image.shape[1::-1]]))


def _labels(image: np.ndarray) -> np.ndarray:
    return wardseg.build(image).slice(64).labels


@benchmark
def deep(images: Images) -> None:
    """16 bits: build(image).slice(64).labels against KMeans(64) on the pixels; and its scaling"""
    photos, faster, errors = list(images.large())[:2], [], []
    row("2 megapixels", "ours, s", "theirs, s", "error")
    for (name, photo), bands in [(photo, bands) for photo in photos for bands in (3, 8)]:
        image, fit = deepened(_resized(photo, 2_000_000), bands), KMeans(64, random_state=0)
        ours, theirs = (
            seconds(_labels, image),
            seconds(fit.fit, image.reshape(-1, bands), repeats=1),
        )
        faster.append(theirs / ours)
        errors.append(wardseg.build(image).slice(64).error / fit.inertia_)
        row(f"{name}, {bands} bands", ours, theirs, errors[-1])
    summary("faster", faster, "5")
    summary("error", errors, "at most 1.15")
    row("", "small, s", "10 times, s", "ratio", "bytes/pixel")
    for bands, pixels in ((3, 2_000_000), (32, 400_000), (256, 100_000)):
        small, large = (deepened(_resized(photos[0][1], n), bands) for n in (pixels, 10 * pixels))
        times = [min(seconds(_labels, image) for _ in range(2)) for image in (small, large)]
        with tempfile.TemporaryDirectory() as folder:
            np.save(path := f"{folder}/image.npy", large)
            peak = peak_megabytes(
                f"image = np.load({path!r})", "wardseg.build(image).slice(64).labels"
            )
        row(f"{bands} bands, {pixels:,} pixels", *times, times[1] / times[0], peak * 1e5 / pixels)


def mosaic(images: Images, path: Path, height: int, width: int) -> None:
    """A tiled, deflated TIFF of the large photographs, side by side and over again."""
    photos = [photo for _, photo in images.large()]

    def tiles() -> Iterator[np.ndarray]:
        for y in range(0, height, 256):
            for x in range(0, width, 256):
                photo = photos[(y // 3584 * 3 + x // 5632) % len(photos)]
                top, left = y % 3584 % (len(photo) - 256), x % 5632 % (photo.shape[1] - 256)
                yield photo[top : top + 256, left : left + 256]

    layout = {"tile": (256, 256), "compression": "zlib", "predictor": True, "bigtiff": True}
    tifffile.imwrite(path, tiles(), shape=(height, width, 3), dtype=np.uint8, **layout)


@benchmark
def gigapixel(images: Images) -> None:
    """whole commands on a tiled TIFF of 20 megapixels, and of 1,007"""
    sizes, costs = [(3584, 5632), (30720, 32768)], []
    with tempfile.TemporaryDirectory() as folder:
        image, saved = Path(folder, "in.tif"), Path(folder, "a.h5")
        commands = {
            "build": ("build", image, "-o", saved),
            "slice -n 16, TIFF": ("slice", saved, "-n", 16, "-o", f"{folder}/a.tif"),
            "slice -n 256, PNG": ("slice", saved, "-n", 256, "-o", f"{folder}/a.png"),
            "view": ("view", saved, "-o", f"{folder}/a.png"),
        }
        for size in sizes:
            mosaic(images, image, *size)
            costs.append([command_cost(*words) for words in commands.values()])
    row("", "20 MP, s", "1 GP, s", "per pixel", "1 GP, MB")
    for name, (small, _), (large, peak) in zip(commands, *costs, strict=True):
        row(name, small, large, large / small * np.prod(sizes[0]) / np.prod(sizes[1]), peak)


@benchmark
def collection(images: Images) -> None:
    """whole commands on folders of PNG crops of 256 x 256; the second 1,000 repeat the first"""
    photos, rng = [photo for _, photo in images.large()], np.random.default_rng(0)
    corners = rng.integers(0, 2000, (1000, 2))
    row("images", "colours", "build, s", "MB", "areas, s", "MB", "slice, s", "MB")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").mkdir()
        for before, count in ((0, 100), (100, 1000), (1000, 2000)):
            for k in range(before, count):
                photo, (y, x) = photos[k % len(photos)], corners[k % 1000]
                Image.fromarray(photo[y : y + 256, x : x + 256]).save(f"{folder}/in/{k}.png")
            saved = f"{folder}/a.h5"
            costs = [
                *command_cost("build", f"{folder}/in", "-o", saved),
                *command_cost("areas", saved, "-n", 8, "-o", f"{folder}/a.csv"),
                *command_cost("slice", saved, "-n", 8, "-o", f"{folder}/out"),
            ]
            with wardseg.load(saved) as hierarchy:
                row(str(count), hierarchy.n_leaves, *costs)


@benchmark
def dask(images: Images) -> None:
    """250 megapixels on a local cluster of two: the calling process's own seconds, by stage"""
    spent, last = Counter[str](), ["start", 0.0]

    def progress(stage: str, _: float) -> None:
        spent[last[0]] += time.thread_time() - last[1]
        last[:] = stage, time.thread_time()

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with tempfile.TemporaryDirectory() as folder, LocalCluster(n_workers=2, **settings) as cluster:
        image, saved = Path(folder, "in.tif"), Path(folder, "a.h5")
        mosaic(images, image, 15360, 16384)
        with Client(cluster) as client:
            row("local threads", seconds(wardseg.build, image, out=saved, repeats=1))
            last[1], start = time.thread_time(), time.process_time()
            options = {"out": saved, "executor": client, "progress": progress}
            row("cluster", seconds(wardseg.build, image, repeats=1, **options))
            row("this process and its scheduler", time.process_time() - start)
    for stage, total in spent.items():
        row(f"  {stage}", total)
