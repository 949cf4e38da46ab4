"""The main job: building, exact Ward, slicing, the file, and memory."""

import tempfile
from pathlib import Path

import fastcluster
import imagequant
import numpy as np
from PIL import Image

import wardseg

from .harness import Images, benchmark, peak_megabytes, row, seconds, summary


def _labels(image: np.ndarray) -> np.ndarray:
    return wardseg.build(image).slice(256).labels


def _against_libimagequant(name: str, image: np.ndarray) -> tuple[int, float]:
    (height, width), rgba = image.shape[:2], Image.fromarray(image).convert("RGBA").tobytes()
    theirs = seconds(imagequant.quantize_raw_rgba_bytes, rgba, width, height, 0.0, 256, repeats=3)
    ours, colours = seconds(_labels, image), wardseg.build(image).n_leaves
    row(name, colours, 1e3 * ours, 1e3 * theirs, theirs / ours)
    return colours, theirs / ours


@benchmark
def build(images: Images) -> None:
    """build(image).slice(256).labels against libimagequant, 256 colours, no dithering"""
    row("", "colours", "ours, ms", "theirs, ms", "faster")
    photos = [ratio for _, ratio in sorted(_against_libimagequant(*i) for i in images.photos())]
    others = [_against_libimagequant(*item)[1] for item in images.others()]
    large = [_against_libimagequant(*item)[1] for item in images.large()]
    summary("photos", photos, "2")
    summary("their more colourful half", photos[len(photos) // 2 :], "2")
    summary("other photographs", others, "2")
    summary("large", large, "4")


@benchmark
def linkage(images: Images) -> None:
    """linkage against fastcluster.linkage_vector, and how it scales"""
    rng, (_, image) = np.random.default_rng(0), next(images.large())
    colours = rng.permutation(wardseg.build(image).slice(2**30).palette)
    ours = seconds(wardseg.linkage, colours[:40000], repeats=15)
    theirs = seconds(fastcluster.linkage_vector, colours[:40000], "ward")
    row("40,000 colours: ms, theirs", 1e3 * ours, 1e3 * theirs)
    summary("faster", [theirs / ours], "120")
    n = min(len(colours) // 10, 40000)
    clouds = {
        "photograph": lambda n: colours[:n],
        "ramp": lambda n: np.outer(np.arange(n), [1.0, 1, 1]),
        "lattice": lambda n: np.column_stack(
            np.unravel_index(range(n), [int(n ** (1 / 3)) + 1] * 3)
        ),
        "noise": lambda n: rng.random((n, 3)),
        "i^2": lambda n: np.arange(n) ** 2.0,
    }
    row("microseconds a point", n, 10 * n)
    times = np.array(
        [[seconds(wardseg.linkage, c(k)) / k for k in (n, 10 * n)] for c in clouds.values()]
    )
    for name, pair in zip(clouds, times, strict=True):
        row(name, *(1e6 * pair))
    summary("time for ten times the points", list(10 * times[:, 1] / times[:, 0]), "at most 13")
    summary("time against a photograph", list((times[1:] / times[0]).ravel()), "at most 5")


def _slice_times(image: np.ndarray) -> list[float]:
    hierarchy = wardseg.build(image)
    jobs = image.copy, lambda: hierarchy.slice(256).labels, lambda: hierarchy.slice(256).image()
    return [1e3 * seconds(job, repeats=15) for job in jobs]


@benchmark
def slices(images: Images) -> None:
    """.labels and .image() of a new slice against image.copy()"""
    row("ms", "copy", "labels", "image")
    ratios = []
    for name, image in images.large():
        copy, *ours = _slice_times(image)
        row(name, copy, *ours)
        ratios += [time / copy for time in ours]
    summary("time against a copy", ratios, "at most 3")


def _storage_ratios(name: str, image: np.ndarray) -> list[float]:
    hierarchy, picture = wardseg.build(image), Image.fromarray(image)
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "a.h5"), Path(folder, "a.png")
        save, write = seconds(hierarchy.save, ours), seconds(picture.save, theirs, compress_level=1)
        load = seconds(lambda: wardseg.load(ours).slice(256).labels)
        read = seconds(lambda: Image.open(theirs).load())
        ratios = [write / save, read / load, ours.stat().st_size / theirs.stat().st_size]
    row(name, 1e3 * save, 1e3 * load, *ratios)
    return ratios


@benchmark
def storage(images: Images) -> None:
    """save, and load plus a slice, against Pillow's level-1 PNG"""
    row("", "save, ms", "load, ms", "save faster", "load faster", "size")
    for group in (images.large, images.photos):
        save, load, size = zip(*(_storage_ratios(*item) for item in group()), strict=True)
        summary(f"{group.__name__}, save", list(save), "2")
        summary(f"{group.__name__}, load", list(load), "2")
        summary(f"{group.__name__}, size", list(size), "at most 1.6")


@benchmark
def memory(images: Images) -> None:
    """peak memory of a build beyond the image"""
    row("", "megapixels", "MB")
    with tempfile.TemporaryDirectory() as folder:
        for name, image in images.large():
            np.save(path := f"{folder}/image.npy", image)
            peak = peak_megabytes(f"image = np.load({path!r})", "wardseg.build(image)")
            row(name, image.size / 3e6, peak)
