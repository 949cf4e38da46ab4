"""Connected Ward, and the detectors' speed and accuracy."""

import tempfile
from collections.abc import Iterator

import higra
import numpy as np
from PIL import Image

import wardseg

from .harness import Images, benchmark, peak_megabytes, row, seconds, summary
from .scenes import drawing, noise, screenshot


def _higra(image: np.ndarray) -> None:
    graph = higra.get_4_adjacency_graph(image.shape[:2])
    higra.binary_partition_tree_ward_linkage(graph, image.reshape(-1, 3).astype(float))


@benchmark
def connected(images: Images) -> None:
    """connected Ward against Higra, its scaling, and its memory"""
    row("", "ours, ms", "Higra, ms", "faster")
    ratios = []
    for name, image in images.photos():
        ours, theirs = (
            seconds(wardseg.build, image, method="connected", repeats=3),
            seconds(_higra, image, repeats=1),
        )
        row(name, 1e3 * ours, 1e3 * theirs, theirs / ours)
        ratios.append(theirs / ours)
    summary("faster", ratios, "15")
    _, photo = next(images.large())
    scenes = {
        "photograph": lambda n: np.asarray(
            Image.fromarray(photo).resize((int(n**0.5),) * 2, Image.NEAREST)
        ),
        "screenshot": screenshot,
        "drawing": drawing,
        "noise": noise,
    }
    row("", "0.4 MP, ms", "4 MP, ms", "ratio", "bytes/pixel")
    with tempfile.TemporaryDirectory() as folder:
        for name, scene in scenes.items():
            small, large = (
                seconds(wardseg.build, scene(n), method="connected", repeats=3)
                for n in (400_000, 4_000_000)
            )
            np.save(path := f"{folder}/image.npy", scene(4_000_000))
            peak = peak_megabytes(
                f"image = np.load({path!r})", "wardseg.build(image, method='connected')"
            )
            row(name, 1e3 * small, 1e3 * large, large / small, peak / 4)


def _ways(image: np.ndarray, mask: np.ndarray, hue: str) -> Iterator[tuple[str, dict]]:
    """Each detector, with what it learns taken from one marked image."""
    inside = np.argwhere(mask)
    y, x = inside[np.abs(image[mask] - np.median(image[mask], axis=0)).sum(axis=1).argmin()]
    yield "class at a point, n = 4", {"n": 4, "point": (x, y)}
    yield f"hue {hue}", {"hue": hue}
    yield "colour model", {"model": wardseg.ColorModel.train(image, mask)}
    yield "hue k-means", {"cluster": "hue"}
    yield "k-means", {"cluster": "kmeans"}
    yield "Otsu", {"cluster": "otsu"}


@benchmark
def detectors(images: Images) -> None:
    """each detector's time over a default build's, on the smallest large photograph"""
    _, image = min(images.large(), key=lambda item: item[1].size)
    build = seconds(wardseg.build, image)
    for name, way in _ways(image, wardseg.build(image).slice(4).mask(1), "orange"):
        way = {"cluster": wardseg.HueKMeans(median=1)} if way.get("cluster") == "hue" else way
        row(name, seconds(wardseg.detect, image, **way) / build)


def ball(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A shaded red ball on a noisy lawn in uneven light, its mask, and its centre."""
    centre, (y, x) = rng.uniform(50, 190, 2), np.indices((240, 320))
    cover = np.clip(rng.uniform(12, 35) + 0.5 - np.hypot(x - centre[0], y - centre[1]), 0, 1)[
        ..., None
    ]
    scene = (cover * [215, 35, 40] + (1 - cover) * [70, 140, 60]) * (0.65 + x / 900)[..., None]
    return (
        (scene + rng.normal(0, 4, scene.shape)).clip(0, 255).astype(np.uint8),
        cover[..., 0] > 0.5,
        centre,
    )


@benchmark
def accuracy(images: Images) -> None:
    """the detectors on twenty drawn balls, and on plants with masks"""
    scenes = [ball(np.random.default_rng(seed)) for seed in range(24)]
    model = wardseg.ColorModel.train(*zip(*(scene[:2] for scene in scenes[:4]), strict=True))
    row("centre of a ball, pixels off", "median", "worst")
    for name, way in [*_ways(*scenes[0][:2], "red"), ("model of four frames", {"model": model})]:
        misses = []
        for image, _, centre in scenes[4:]:
            found = wardseg.detect(
                image,
                largest=True,
                fill_holes=True,
                **way | ({"point": centre} if "n" in way else {}),
            )
            misses.append(
                np.hypot(*(found.objects[0]["centroid"] - centre)) if found.objects else np.inf
            )
        row(name, np.median(misses), max(misses))
    paths = sorted((images.folder / "objects" / "plants").glob("*_mask.png"))
    plants = [
        (
            np.asarray(Image.open(str(path).replace("_mask", "_rgb")).convert("RGB")),
            np.asarray(Image.open(path).convert("L")) > 0,
        )
        for path in paths
    ]
    for path, plant, other in zip(paths, plants, plants[::-1], strict=True):
        row(path.stem, "IoU", "precision", "recall")
        for name, way in [
            *_ways(*plant, "green"),
            ("model of the other plant", {"model": wardseg.ColorModel.train(*other)}),
        ]:
            row(name, *wardseg.detect(plant[0], **way).score(plant[1]).values())
