"""Every kind of input and every public function, beside a peer or one pass over the image."""

import pickle
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import imagequant
import numpy as np
import tifffile
from PIL import Image
from rasterio.features import sieve
from skimage import filters, measure
from sklearn.cluster import KMeans

import wardseg

from .harness import Images, benchmark, row, seconds
from .scenes import EIGHT_BIT, deepened, photograph

SIZES = 250_000, 8_000_000
Job = tuple[str, Callable[[], object], str, Callable[[], object]]  # ours, and what is beside it


def _table(jobs: Callable[[int], list[Job]]) -> None:
    row("", "0.25 MP, ms", "faster", "8 MP, ms", "faster", "  than")
    for pair in zip(*map(jobs, SIZES), strict=True):
        cells = []
        for _, ours, _, theirs in pair:
            cells += [1e3 * (time := seconds(ours, repeats=3)), seconds(theirs, repeats=3) / time]
        row(pair[0][0], *cells, f"  {pair[0][2]}")


def _quantiser(image: np.ndarray) -> tuple[str, Callable[[], object]]:
    rgba = Image.fromarray(image).convert("RGBA").tobytes()
    quantise = imagequant.quantize_raw_rgba_bytes
    return "libimagequant", partial(quantise, rgba, *image.shape[1::-1], 0.0, 256)


def _one_pass(image: np.ndarray) -> tuple[str, Callable[[], object]]:
    return "one pass", partial(np.bincount, image.ravel().view(np.uint8))


def _labels(image: np.ndarray, **options: object) -> Callable[[], object]:
    return lambda: wardseg.build(image, **options).slice(256).labels


def _inputs(pixels: int) -> list[Job]:
    images = {name: scene(pixels) for name, scene in EIGHT_BIT.items()}
    photo, deep = images["photograph"], deepened(images["photograph"])
    peer = _quantiser(photo)
    others = {"16-bit grey": deep[..., 1].copy(), "16-bit": deep, "float": deep / np.float32(65535)}
    options = {
        "masked": {"mask": photo[..., 0] > 99},
        "weights": {"weights": photo[..., 0] + 1.0},
        "balance": {"balance": 0.5},
        **{space: {"space": space} for space in ("lab", "oklab", "yuv", "hsv")},
        "untuned": {"tune": False},
        "max_leaves": {"max_leaves": 10_000},
        **{method: {"method": method} for method in ("exact", "connected")},
        **{f"{kind} superpixels": {"superpixels": kind} for kind in ("grid", "connected")},
    }
    images["grey"] = photo[..., 1].copy()
    return [
        *((name, _labels(image), *_quantiser(image)) for name, image in images.items()),
        *((name, _labels(image), *_one_pass(image)) for name, image in others.items()),
        *((name, _labels(photo, **settings), *peer) for name, settings in options.items()),
    ]


@benchmark
def inputs(_: Images) -> None:
    """build(image, ...).slice(256).labels for each kind of image, method and space"""
    _table(_inputs)


def _functions(folder: Path, pixels: int) -> list[Job]:
    image = photograph(pixels)
    hierarchy, grey, one_pass = wardseg.build(image), image[..., 1].copy(), _one_pass(image)
    cut, last = partial(hierarchy.slice, 16), hierarchy.slice(2**30)
    labels, painted, mask = cut().labels, cut().image(), cut().mask(1)
    indexed = Image.fromarray(labels.astype(np.uint8))
    indexed.putpalette(cut().palette.astype(np.uint8).tobytes())
    new, model = image[::-1] // 8 * 7, wardseg.ColorModel.train(image, mask)
    fit = partial(KMeans(16, random_state=0).fit, last.palette, sample_weight=last.counts)
    centres, saved = fit(), folder / f"{pixels}.h5"
    hierarchy.save(saved)
    cut().split(1).save_edits(edits := folder / f"{pixels}.json")
    png, tiff, webp = (folder / f"a.{suffix}" for suffix in ("png", "tif", "webp"))

    def by_opencv() -> object:
        chosen = cv2.inRange(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), (8, 50, 50), (20, 255, 255))
        return cv2.connectedComponentsWithStats(chosen)

    def by_scikit_image() -> object:
        fields = "area", "centroid", "bbox", "intensity_mean"
        return measure.regionprops_table(measure.label(mask), image, fields)

    plain = {
        "slice(psnr=35).palette": lambda: hierarchy.slice(psnr=35).palette,
        "labels": lambda: cut().labels,
        "image()": lambda: cut().image(),
        "mask()": lambda: cut().mask([1, 2]),
        "window()": lambda: cut().window(slice(200), slice(200)),
        "table(), families(), areas()": lambda: [cut().table(), cut().families(), cut().areas()],
        "load, errors()": lambda: wardseg.load(saved).errors(),
        "load, info(), to_linkage(256)": lambda: [
            (h := wardseg.load(saved)).info(),
            h.to_linkage(256),
        ],
        "split(), merge()": lambda: cut().split(0).merge(1, 2).palette,
        "replay()": lambda: hierarchy.replay(edits).palette,
        "forest()": hierarchy.forest,
        "pickling": lambda: pickle.loads(pickle.dumps(hierarchy)),
        "notebook": lambda: [hierarchy._repr_html_(), cut()._repr_html_()],
        "save_palette()": lambda: cut().save_palette(folder / "a.csv"),
        "improve()": lambda: wardseg.improve(image, grey // 16),
        "compare()": lambda: wardseg.compare(image, [16], seeds=1),
        "ColorModel.train()": lambda: wardseg.ColorModel.train(image, mask),
    }
    ways = {"hue": "orange", "model": model, "cluster": "hue"}
    return [
        *((name, job, *one_pass) for name, job in plain.items()),
        ("refine()", lambda: cut().refine().palette, "scikit-learn, on the colours", fit),
        ("kmeans()", lambda: wardseg.kmeans(image, 16).labels, "the same", fit),
        (
            "otsu(n=4)",
            lambda: wardseg.otsu(grey, 4).labels,
            "scikit-image",
            lambda: np.digitize(grey, filters.threshold_multiotsu(grey, 4)),
        ),
        (
            "apply()",
            lambda: cut().apply(new).labels,
            "KMeans.predict",
            lambda: centres.predict(new.reshape(-1, 3)),
        ),
        ("objects()", lambda: cut().objects(1), "scikit-image", by_scikit_image),
        (
            "despeckle(9)",
            lambda: cut().despeckle(9),
            "GDAL's sieve",
            partial(sieve, labels, 9, connectivity=8),
        ),
        *(
            (
                f"detect({key}=)",
                partial(wardseg.detect, image, **{key: way}),
                "OpenCV's inRange",
                by_opencv,
            )
            for key, way in ways.items()
        ),
        ("save(.png)", lambda: cut().save(png), "Pillow", partial(indexed.save, png)),
        (
            "save(.tif)",
            lambda: cut().save(tiff),
            "tifffile",
            partial(tifffile.imwrite, tiff, painted, compression="zlib"),
        ),
        (
            "save(.webp)",
            lambda: cut().save(webp),
            "Pillow",
            partial(Image.fromarray(painted).save, webp, lossless=True),
        ),
        ("save_labels()", lambda: cut().save_labels(png), "Pillow", partial(indexed.save, png)),
        (
            "save_mask()",
            lambda: cut().save_mask(png, 1),
            "Pillow",
            partial(Image.fromarray(mask * np.uint8(255)).save, png),
        ),
    ]


@benchmark
def functions(_: Images) -> None:
    """every public function on a photograph, from a built hierarchy where it takes one"""
    with tempfile.TemporaryDirectory() as folder:
        _table(partial(_functions, Path(folder)))
