import csv
import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image

import wardseg

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 4e6)}


def geotiff(path, image, **options):
    height, width, bands = image.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, bands, dtype=image.dtype, **PLACE, **options
    ) as file:
        file.write(image.transpose(2, 0, 1))
        file.descriptions, file.scales = ["nir µm"] * bands, [0.25] * bands


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_depth_and_partial_alpha_come_back(tmp_path, dtype, channels, suffix):
    image = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (30, 20, channels), dtype)
    image[:4, :, -1] = 0
    result, path = wardseg.build(image, alpha=True).slice(5), tmp_path / f"a{suffix}"
    result.save(path)
    written = tifffile.imread(path) if suffix == ".tif" else cv2.imread(path, -1)[..., [2, 1, 0, 3]]
    assert np.array_equal(written[..., -channels:], result.image())
    assert np.array_equal(written[..., -1], image[..., -1])
    assert wardseg.build(path).info()["n_unused"] == np.sum(image[..., -1] == 0)


@pytest.mark.parametrize("n", [2, 255, 256, 257, 65535, 65536, 65537])
@pytest.mark.parametrize("masked", [False, True])
def test_labels_never_wrap(tmp_path, n, masked):
    image = np.arange(70000).reshape(200, 350)
    result = wardseg.build(image, mask=image > 9 if masked else None, tune=False).slice(n)
    for suffix in (".npy", ".tif", ".png"):
        if suffix == ".png" and n + masked > 65536:
            with pytest.raises(wardseg.WardsegError, match=r"use \.tif"):
                result.save_labels(tmp_path / "a.png")
            continue
        result.save_labels(path := tmp_path / f"a{suffix}")
        if suffix == ".npy":
            assert np.array_equal(np.load(path), result.labels)
        else:
            with rasterio.open(path) as file:
                assert np.array_equal(
                    file.read(1, masked=True).astype(int).filled(-1), result.labels
                )


@pytest.mark.parametrize(
    ("dtype", "nodata"), [("int16", -9999), ("float32", -9999), ("uint16", None), ("float32", None)]
)
def test_a_masked_scene_stays_on_the_map(tmp_path, dtype, nodata):
    image = np.random.default_rng(0).integers(1, 5000, (40, 30, 6)).astype(dtype)
    used = np.indices((40, 30))[0] > 5
    if nodata:
        image[20, 20, 3], used[20, 20] = nodata, False
    geotiff(tmp_path / "in.tif", image, nodata=nodata)
    wardseg.build(tmp_path / "in.tif", mask=np.indices((40, 30))[0] > 5).save(tmp_path / "a.h5")
    result = wardseg.load(tmp_path / "a.h5").slice(8)
    result.save(tmp_path / "a.tif")
    result.save_labels(tmp_path / "b.tif", false_color=True)
    result.save_mask(tmp_path / "c.tif", [0, 1])
    with rasterio.open(tmp_path / "a.tif") as file:
        assert np.array_equal(file.read().transpose(1, 2, 0), result.image(), equal_nan=True)
        assert (file.descriptions[0], file.scales[0]) == ("nir µm", 0.25)
    for name in "abc":
        with rasterio.open(tmp_path / f"{name}.tif") as file:
            assert (file.crs, file.transform) == (PLACE["crs"], PLACE["transform"])
            assert np.array_equal(file.dataset_mask() > 0, used | (name == "c"))


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_a_mean_never_becomes_nodata(tmp_path, dtype):
    geotiff(tmp_path / "in.tif", np.array([[[-1], [1], [0]]], dtype), nodata=0)
    wardseg.build(tmp_path / "in.tif").slice(1).save(tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as file:
        assert file.dataset_mask().tolist() == [[255, 255, 0]]


@pytest.mark.parametrize("kind", ["png", "jpg", "tif", "bmp"])
def test_resolution_is_kept(small, tmp_path, kind):
    Image.fromarray(small).save(tmp_path / f"in.{kind}", dpi=(300, 150))
    wardseg.build(tmp_path / f"in.{kind}").save(tmp_path / "a.h5")
    result = wardseg.load(tmp_path / "a.h5").slice(4)
    for name in ("a.png", "a.tif"):
        for save in (result.save, result.save_labels):
            save(tmp_path / name)
            assert np.allclose(
                np.array(Image.open(tmp_path / name).info["dpi"], float), (300, 150), atol=0.1
            )


def test_formats_that_cannot_hold_the_result(small, tmp_path):
    bands, colours = wardseg.build(np.tile(small, 3)).slice(3), wardseg.build(small).slice(3)
    for save, name, remedy in [
        (bands.save, "a.png", "use .tif"),
        (wardseg.build(small / 255).slice(3).save, "a.png", "use .tif"),
        (colours.save, "a.jpg", "use .png"),
        (colours.save_labels, "a.jpg", "use .png"),
        (bands.save_palette, "a.gpl", "use .csv"),
    ]:
        with pytest.raises(wardseg.WardsegError, match=remedy):
            save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_palettes(run, small):
    for suffix in ("csv", "json", "gpl", "css", "png"):
        assert run("palette", "in.png", "-n", 5, "-o", f"p.{suffix}")[0] == 0
    result = wardseg.build(small).slice(5)
    colours = np.rint(result.palette).astype(int).tolist()
    codes = ["#{:02x}{:02x}{:02x}".format(*colour) for colour in colours]
    rows = list(csv.DictReader(Path("p.csv").read_text().splitlines()))
    assert [row["hex"] for row in rows] == codes == re.findall("#\\w+", Path("p.css").read_text())
    assert sum(float(row["share"]) for row in rows) == pytest.approx(1, abs=1e-12)
    assert [
        row["count"] for row in json.loads(Path("p.json").read_text())
    ] == result.counts.tolist()
    assert [
        list(map(int, line.split()[:3])) for line in Path("p.gpl").read_text().splitlines()[3:]
    ] == colours
    assert set(map(tuple, colours)) <= {
        colour for _, colour in Image.open("p.png").getcolors(10**6)
    }


def test_labels_false_colours_and_masks_by_command(run, small):
    run("slice", "in.png", "-n", 12, "--labels", "-o", "l.png")
    run("slice", "in.png", "-n", 12, "--false-color", "-o", "f.png")
    run("slice", "in.png", "-n", 12, "--masks", "-o", "m{label}.png")
    labels = wardseg.build(small).slice(12).labels
    assert np.array_equal(Image.open("l.png"), labels)
    assert len(Image.open("f.png").convert("RGB").getcolors()) == 12
    for label in range(12):
        assert np.array_equal(Image.open(f"m{label}.png"), 255 * (labels == label))


def test_awkward_combinations_come_back(small, tmp_path):
    wardseg.build(small > 99).slice(99).save(tmp_path / "bits.tif")
    with rasterio.open(tmp_path / "bits.tif") as file:
        assert np.array_equal(file.read().transpose(1, 2, 0), small > 99)
    geotiff(tmp_path / "in.tif", small[..., :2] | 1, nodata=0, alpha="yes")
    wardseg.build(tmp_path / "in.tif").slice(3).save(tmp_path / "a.png")
    assert np.array_equal(Image.open(tmp_path / "a.png").getchannel("A"), small[..., 1] | 1)
    geotiff(tmp_path / "in.tif", small[..., :1].astype("u2"), nodata=65535, nbits=12)
    wardseg.build(tmp_path / "in.tif", mask=small[..., 0] > 99).slice(3).save(tmp_path / "a.tif")
    assert wardseg.build(tmp_path / "a.tif").n_pixels == np.sum(small[..., 0] > 99)
