"""Errors beside k-means: nested slices, refined slices, grey, and our own k-means."""

import csv
from collections.abc import Iterator

import ckwrap
import numpy as np
from PIL import Image
from sklearn.cluster import KMeans

import wardseg

from .harness import Images, benchmark, geometric_mean, row, seconds, summary

NS = [2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256]


def distinct(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    last = wardseg.build(image, tune=False).slice(2**30)
    return last.palette, last.counts


def fit(colours: np.ndarray, counts: np.ndarray, n: int, seed: int = 0) -> float:
    return KMeans(n, n_init=1, random_state=seed).fit(colours, sample_weight=counts).inertia_


def _with_best_of_ten(
    images: Images, others: bool
) -> Iterator[tuple[str, np.ndarray, list[float]]]:
    """Each image with the best of ten scikit-learn fits, from reference.csv where it has them."""
    known, table = {}, images.folder / "photos" / "reference.csv"
    if table.exists():
        for line in csv.DictReader(table.read_text().splitlines()):
            known[line["image"], int(line["n"])] = float(line["kmeans_best_of_10"])
    for name, image in images.others() if others else images.photos():
        colours = distinct(image)
        best = [
            known.get((f"{name}.png", n)) or min(fit(*colours, n, s) for s in range(10)) for n in NS
        ]
        yield name, image, best


def _against_kmeans(images: Images, others: bool) -> None:
    row("", "nested", "1,024", "4,096", "refined", "worst", "faster")
    nested, deep, refined, faster = [], [], [], []
    for name, image, best in _with_best_of_ten(images, others):
        hierarchy, colours = wardseg.build(image), distinct(image)
        exact = wardseg.build(image, method="exact")
        nested.append(hierarchy.errors()[np.subtract(NS, 1)] / best)
        deep.append([hierarchy.slice(n).error / exact.slice(n).error for n in (1024, 4096)])
        refined.append(np.divide([hierarchy.slice(n).refine().error for n in NS], best))
        ours = [
            seconds(lambda h, n: h.slice(n).refine().palette, hierarchy, n, repeats=1) for n in NS
        ]
        faster.append(np.divide([seconds(fit, *colours, n, repeats=1) for n in NS], ours))
        means = [geometric_mean(ratios[-1]) for ratios in (nested, refined, faster)]
        row(name, means[0], *deep[-1], means[1], refined[-1].max(), means[2])
    summary("nested, against the best of ten", list(np.ravel(nested)), "at most 1.08")
    summary("nested at 1,024, against exact Ward", [pair[0] for pair in deep], "at most 1")
    summary("nested at 4,096, against exact Ward", [pair[1] for pair in deep], "at most 1")
    summary("refined", list(np.ravel(refined)), "at most 0.997, none above 1.01")
    summary("refining, faster than one fit", list(np.ravel(faster)), "2")


@benchmark
def quality(images: Images) -> None:
    """errors against the best of ten scikit-learn fits, for twelve n from 2 to 256"""
    _against_kmeans(images, others=False)


@benchmark
def quality_elsewhere(images: Images) -> None:
    """the same on photographs that played no part in tuning"""
    _against_kmeans(images, others=True)


@benchmark
def grey(images: Images) -> None:
    """refined grey images, 8-bit and 16-bit, against the optimum from ckwrap"""
    ratios = []
    for _, image in images.photos():
        deep = (image @ [76.843, 150.859, 29.298]).astype(np.uint16)
        for pixels in (np.asarray(Image.fromarray(image).convert("L")), deep):
            hierarchy, (values, counts) = (
                wardseg.build(pixels),
                np.unique(pixels, return_counts=True),
            )
            for n in (n for n in NS if n < len(values)):
                best = ckwrap.ckmeans(values.astype(float), n, weights=counts.astype(float))
                ratios.append(hierarchy.slice(n).refine().error / best.withinss.sum())
    summary("against the optimum", [round(ratio, 5) for ratio in ratios], "none above 1.001")


@benchmark
def kmeans(images: Images) -> None:
    """wardseg.kmeans from the pixels against scikit-learn on the distinct colours, five seeds"""
    errors, faster = [], []
    for _, image in images.others():
        colours = distinct(image)
        for n in (2, 8, 32, 128):
            ours = np.mean([wardseg.kmeans(image, n, seed=seed).error for seed in range(5)])
            errors.append(ours / np.mean([fit(*colours, n, seed) for seed in range(5)]))
            faster.append(seconds(fit, *colours, n) / seconds(wardseg.kmeans, image, n))
    summary("mean error against scikit-learn's", errors, "within 1%")
    summary("faster", faster, "none")
