import csv
import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backend_bases import MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageColor
from scipy import ndimage
from skimage import color, measure

import wardseg
from wardseg._ext.regions import flat_regions
from wardseg.images.median import median_filter
from wardseg.index.distinct import distinct_pairs
from wardseg.objects.hue_kmeans import outlier_factors
from wardseg.objects.polygons import Marker
from wardseg.parallel import Team


def ball(seed):
    """A red ball whose hue lies on both sides of zero, on a lawn."""
    rng, (y, x) = np.random.default_rng(seed), np.indices((90, 120))
    centre = rng.uniform(25, 65, 2)
    mask = np.hypot(x - centre[0], y - centre[1]) < 17
    image = np.where(mask[..., None], [210, 30, 30], [70, 190, 60]) + rng.normal(0, 5, (90, 120, 3))
    return image.clip(0, 255).astype(np.uint8), mask, centre


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("fill", [False, True])
def test_objects_against_scikit_image(photo, connectivity, fill):
    used = np.indices(photo.shape[:2])[0] > 9
    result = wardseg.build(photo, mask=used).slice(6)
    mask = np.isin(result.labels, [1, 3])
    if fill:
        mask = ndimage.binary_fill_holes(
            mask, ndimage.generate_binary_structure(2, 3 - connectivity // 4)
        )
    expected = measure.regionprops(measure.label(mask, connectivity=connectivity // 4), photo)
    expected = sorted((r for r in expected if r.area >= 3), key=lambda r: -r.area)
    found = result.objects([1, 3], min_area=3, fill_holes=fill, connectivity=connectivity)
    for ours, theirs in zip(found, expected, strict=True):
        top, left, bottom, right = theirs.bbox
        assert (ours["area"], ours["box"]) == (theirs.area, [left, top, right, bottom])
        assert np.allclose(
            [ours["share"], *ours["centroid"], *ours["mean"]],
            [theirs.area / used.sum(), *theirs.centroid[::-1], *theirs.intensity_mean],
        )
    assert (
        result.objects([1, 3], largest=True, fill_holes=fill, connectivity=connectivity)
        == found[:1]
    )
    assert result.objects([]) == result.objects(1, min_area=10**6) == []


def test_speckles_are_absorbed(hierarchy):
    before = hierarchy.slice(4).labels
    after = hierarchy.slice(4).despeckle(12).labels
    assert np.bincount(measure.label(after + 1).ravel())[1:].min() >= 12
    regions = measure.label(before + 1)
    large = np.bincount(regions.ravel())[regions] >= 12
    assert np.array_equal(after[large], before[large])


def test_colour_names():
    names = ["red", "orange", "yellow", "green", "blue", "purple", "black", "grey", "white"]
    for name, rgb in [
        *((name, ImageColor.getrgb(name)) for name in names),
        ("yellow", (227, 190, 60)),
        ("green", (128, 128, 0)),
        ("red", (200, 10, 40)),
    ]:
        assert wardseg.build(np.array([[rgb]], np.uint8)).slice(1).table()[0]["name"] == name
    result = wardseg.build(np.array([[[255, 165, 0], [0, 0, 200], [0, 0, 255]]], np.uint8)).slice(3)
    assert [(f["name"], f["count"]) for f in result.families()] == [("blue", 2), ("orange", 1)]
    assert result.families({"amber": (35, 45)})[1]["name"] == "amber"


@pytest.mark.parametrize("way", ["point", "name", "model", "hue", "kmeans", "otsu"])
def test_every_detector_finds_a_ball(way):
    model = wardseg.ColorModel.train(*zip(*(ball(seed)[:2] for seed in (8, 9)), strict=True))
    for seed in range(4):
        image, mask, centre = ball(seed)
        options = {
            "point": {"n": 2, "point": centre},
            "name": {"hue": "red"},
            "model": {"model": model},
        }
        found = wardseg.detect(
            image, largest=True, fill_holes=True, **options.get(way, {"cluster": way})
        )
        assert np.hypot(*(found.objects[0]["centroid"] - centre)) < 0.5
        assert found.score(mask)["iou"] > 0.97


def test_commonest_hues_scores_and_finding_nothing(tmp_path):
    image, mask, _ = ball(0)
    image[:, 70:] = 255  # the commonest colour, but not a hue
    lawn = wardseg.detect(image, hue=1)
    assert np.array_equal(lawn.mask, ~mask & (image[..., 2] < 255))
    found = wardseg.detect(image, hue=2)
    share = lawn.mask.sum() / found.mask.sum()
    assert found.score(lawn.mask) == pytest.approx({"iou": share, "precision": share, "recall": 1})
    for nothing in (
        wardseg.detect(image, hue="purple"),
        wardseg.detect(image[:1, -1:], cluster="hue"),
    ):
        assert (nothing.objects, nothing.mask.any()) == ([], False)
        for name in ("a.png", "a.json", "a.csv"):
            nothing.save(tmp_path / name)
        assert (tmp_path / "a.csv").read_text().startswith("area,share,x,y,left")
    for bad in (
        {},
        {"hue": "pink"},
        {"hue": 1, "n": 2},
        {"n": 2},
        {"n": 2, "point": (120, 0)},
        {"cluster": "x"},
    ):
        with pytest.raises(wardseg.WardsegError):
            wardseg.detect(image, **bad)


def test_coverage_is_a_probability_and_flat_colours_work():
    x, y, value = np.random.default_rng(0).normal([0.4, 0, 0.7], 0.05, (200, 200, 3)).T
    image = color.hsv2rgb(
        np.dstack([np.arctan2(y, x) / (2 * np.pi) % 1, np.hypot(x, y) / value, value])
    )
    model = wardseg.ColorModel.train(image, np.ones((200, 200)))
    for coverage in (0.5, 0.9):
        assert wardseg.detect(image, model=model, coverage=coverage).share == pytest.approx(
            coverage, abs=0.015
        )
    flat = np.array([[[200, 0, 0], [201, 0, 1], [0, 0, 200]]], np.uint8)
    model = wardseg.ColorModel.train(flat, np.array([[1, 0, 0]]))
    assert wardseg.detect(flat, model=model).mask.tolist() == [[True, True, False]]


def test_outlier_factors():
    points = np.random.default_rng(0).random((60, 3))
    nearest = np.argsort(((points[:, None] - points) ** 2).sum(axis=2))[:, 1:6]
    deviations = np.linalg.norm(points - points[nearest].mean(axis=1), axis=1)
    assert np.allclose(
        outlier_factors(points, 5, Team(1)), deviations / deviations[nearest].mean(axis=1)
    )


def test_polygons_by_mouse(photo):
    figure = FigureCanvasAgg(Figure()).figure
    marker = Marker(figure, photo)
    figure.canvas.draw()
    for left in (10, 100):
        for corner in [(left, 20), (left + 40, 20), (left + 40, 80), (left, 80), (left, 20)]:
            for name in ("motion_notify_event", "button_press_event", "button_release_event"):
                event = MouseEvent(
                    name, figure.canvas, *figure.axes[0].transData.transform(corner), 1
                )
                figure.canvas.callbacks.process(name, event)
    expected = np.zeros(photo.shape[:2], bool)
    expected[20:81, 10:51] = expected[20:81, 100:141] = True
    assert np.array_equal(marker.mask, expected)


def test_commands(run):
    for seed in (0, 1):
        image, mask, centre = ball(seed)
        Image.fromarray(image).save(f"{seed}.png")
        Image.fromarray(mask).save(f"mask{seed}.png")
    assert run("train", "0.png", "--masks", "mask0.png", "-o", "m.json")[0] == 0
    run("build", "1.png", "-o", "1.h5")
    for way in (
        "1.png --model m.json",
        "1.h5 --hue red",
        "1.png -n 2 --label 1 --method connected",
        "1.h5 --cluster hue --trim .2",
    ):
        words = f"detect {way} --largest --fill-holes --truth mask1.png"
        words += " -o o.csv -o o.png --save-mask k.png"
        assert "1 object," in run(*words.split())[1]
        assert json.loads(run(*words.split(), "--json")[1])["iou"] > 0.97
        (found,) = csv.DictReader(Path("o.csv").read_text().splitlines())
        assert np.allclose([float(found["x"]), float(found["y"])], centre, atol=0.5)
        assert np.count_nonzero(Image.open("k.png")) == int(found["area"])
    Path("m.json").write_text('{"format": "wardseg colour model", "version": 1, "mean": [1]}')
    assert "not a wardseg colour model" in run("detect", "1.png", "--model", "m.json")[2]


@pytest.mark.parametrize("cluster", ["hue", "kmeans", "otsu"])
def test_the_background_of_a_masked_image_is_at_the_masks_edge(cluster):
    image, mask, centre = ball(0)
    disc = np.hypot(*(np.indices(mask.shape)[::-1] - centre[:, None, None])) < 21
    assert wardseg.detect(image, cluster=cluster, mask=disc).score(mask)["iou"] > 0.95


def test_a_range_can_be_narrowed():
    result = wardseg.build(np.array([[[255, 60, 0]]], np.uint8)).slice(1)
    assert [result.table(ranges)[0]["name"] for ranges in ({}, {"red": (0, 5)})] == ["red", "other"]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 9, 3), (300, 400, 3)])
def test_the_median_filter_is_scipys(shape, dtype):
    pixels = np.random.default_rng(0).integers(0, 9, shape).astype(dtype)
    with Team(2) as team:
        for side in (3, 5):
            expected = ndimage.median_filter(pixels, (side, side, 1))
            assert np.array_equal(median_filter(pixels, side, team), expected)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_flat_regions_are_scikit_images(connectivity):
    rng = np.random.default_rng(0)
    for _ in range(200):
        values = rng.integers(-1, rng.integers(1, 4), rng.integers(1, 30, 2), np.int32)
        labels, kinds, sizes = flat_regions(values, connectivity == 8)
        assert np.array_equal(labels + 1, measure.label(values, -1, connectivity=connectivity // 4))
        assert np.array_equal(np.append(kinds, -1)[labels], values)
        assert np.array_equal(sizes, np.bincount(labels[labels >= 0]))


@pytest.mark.parametrize("most", [1, 16, 300, 5000, 2**31 - 1])
def test_distinct_pairs_are_numpys(most):
    rng = np.random.default_rng(most)
    planes, used = rng.integers(0, most, (2, 50, 60), np.int32), rng.random((50, 60)) < 0.9
    planes[:, ~used] = -1
    pairs, counts, numbers = distinct_pairs(*planes, used, Team(1))
    expected = np.unique(planes[:, used].T, axis=0, return_inverse=True, return_counts=True)
    assert all(map(np.array_equal, (pairs, numbers[used], counts), expected))
