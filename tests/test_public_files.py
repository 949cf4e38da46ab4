"""Public test files, each against a reader that wardseg does not use for it."""

import cv2
import numpy as np
import pillow_heif
import png
import pytest
import rasterio
from conftest import SHARED
from PIL import Image, ImageCms, ImageOps

import wardseg

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def files(*patterns):
    found = [path for pattern in patterns for path in sorted((SHARED / "formats").glob(pattern))]
    absent = pytest.param(None, marks=pytest.mark.skip(reason="no files in ../shared/images"))
    return pytest.mark.parametrize("path", found or [absent], ids=lambda path: path and path.name)


def last(path, **options):
    return wardseg.build(path, tune=False, **options).slice(2**31)


def assert_visible_equal(ours, theirs):
    ours, theirs = np.atleast_3d(ours), np.atleast_3d(theirs)
    if ours.shape[2] in (2, 4):
        theirs = theirs * (theirs[..., -1:] > 0)
    assert np.array_equal(ours, theirs)


def with_pypng(path):
    width, height, rows, info = png.Reader(bytes=path.read_bytes()).read()
    pixels = np.array(list(rows)).reshape(height, width, -1)
    if pixels.shape[2] == 1 and not info["greyscale"]:
        return np.array(info["palette"])[pixels[..., 0]]
    white = 2 ** info["bitdepth"] - 1
    if "transparent" in info:
        pixels = np.dstack([pixels, white * (pixels != info["transparent"]).any(axis=2)])
    return pixels * max(255 // white, 1)


@files("pngsuite/valid/*.png")
def test_pngsuite(path, tmp_path):
    result, expected = last(path), with_pypng(path)
    if path.name.startswith("exif"):
        expected = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    assert_visible_equal(result.image(), expected)
    result.save(tmp_path / "a.png")
    written = with_pypng(tmp_path / "a.png")
    assert_visible_equal(np.atleast_3d(result.image())[..., : written.shape[2]], written)


@files("pngsuite/corrupt/*", "jpeg/*truncated*")
def test_broken_files_are_refused(path):
    with pytest.raises(wardseg.WardsegError, match=path.name):
        wardseg.build(path)


@files(
    "exif/*",
    "icc/*",
    "jpeg/[Ffh]*",
    "jpeg/cat.jpg",
    "jpeg/*_[rs]*s.jpg",
    "jpeg/*trailer*",
    "webp/[ft]*",
    "gif/h*",
)
def test_against_pillow(path):
    ours = last(path).image()
    mode = "L" if ours.ndim == 2 else "RGBA"[: ours.shape[2]]
    assert_visible_equal(ours, ImageOps.exif_transpose(Image.open(path)).convert(mode))


@files("bmp/*")
def test_against_opencv(path):
    assert np.array_equal(last(path).image(), cv2.imread(path)[..., ::-1])


@files("avif/*", "heic/*")
def test_lossy_formats_whose_decoders_round_differently(path):
    ours = last(path).image()
    opener = (
        pillow_heif.open_heif(path).to_pillow() if path.parent.name == "heic" else Image.open(path)
    )
    theirs = np.asarray(opener)
    gaps = np.abs(ours / (257 if ours.dtype == np.uint16 else 1) - theirs)
    assert gaps[ours[..., -1] > 0].mean() < 2


@files("gif/iss*", "webp/iss*", "tiff/multipage.tiff")
def test_pages(path):
    with pytest.raises(wardseg.WardsegError, match="--page"):
        wardseg.build(path)
    with Image.open(path) as theirs:
        for page in (0, 2):
            theirs.seek(page)
            ours = last(path, page=page).image()
            assert_visible_equal(ours, theirs.convert("RGBA"[: ours.shape[2]]))


@files(
    "geotiff/[Rfr]*", "tiff/16*", "tiff/hopper_*", "tiff/*RGB.tiff", "tiff/*lzw.tiff", "tiff/*raw*"
)
def test_tiff_in_and_out_against_gdal(path, tmp_path):
    wardseg.build(path).save(tmp_path / "a.h5")
    hierarchy = wardseg.load(tmp_path / "a.h5")
    hierarchy.slice(2**31).save(tmp_path / "all.tif")
    hierarchy.slice(3).save(tmp_path / "three.tif")
    hierarchy.slice(3).save_labels(tmp_path / "labels.tif")
    with rasterio.open(path) as source:
        used = source.dataset_mask() > 0
        ours = np.atleast_3d(hierarchy.slice(2**31).image())
        assert np.array_equal(ours[used], source.read().transpose(1, 2, 0)[used])
        for name in ("all", "three", "labels"):
            with rasterio.open(tmp_path / f"{name}.tif") as out:
                assert (out.crs, out.transform) == (source.crs, source.transform)
                assert np.array_equal(out.dataset_mask() > 0, used)
                assert name == "labels" or (out.dtypes, str(out.nodata)) == (
                    source.dtypes,
                    str(source.nodata),
                )
                assert name != "all" or np.array_equal(out.read()[:, used], source.read()[:, used])


@files("geotiff/all-nodata.tif")
def test_all_nodata(path):
    with pytest.raises(wardseg.WardsegError, match="nodata"):
        wardseg.build(path)


@files("tiff/*Lab*", "tiff/*RGBa*", "*/*cmyk*")
def test_conversions_are_near_pillows_and_recorded(path):
    hierarchy, theirs = wardseg.build(path), Image.open(path)
    ours = hierarchy.slice(2**31).image()[..., :3]
    gaps = np.abs(
        ours / (257 if ours.dtype == np.uint16 else 1) - np.asarray(theirs.convert("RGB"))
    )
    gaps = gaps[np.asarray(theirs.convert("RGBA"))[..., 3] > 127]  # Pillow divides 8-bit values
    assert gaps.mean() < (25 if theirs.mode == "CMYK" else 1.5)  # Pillow's CMYK has no profile
    assert hierarchy.info()["notes"]


@files("icc/*")
def test_profiles_travel_and_give_the_hex_codes(path, tmp_path):
    source = Image.open(path)
    wardseg.build(path).save(tmp_path / "a.h5")
    result = wardseg.load(tmp_path / "a.h5").slice(6)
    for name in ("a.png", "a.tif", "a.webp"):
        result.save(tmp_path / name)
        assert Image.open(tmp_path / name).info["icc_profile"] == source.info["icc_profile"]
        assert np.array_equal(Image.open(tmp_path / name).convert("RGB"), result.image()[..., :3])
    (tmp_path / "p.icc").write_bytes(source.info["icc_profile"])
    swatches = Image.fromarray(np.rint(result.palette[None]).astype(np.uint8))
    shown = ImageCms.profileToProfile(
        swatches, str(tmp_path / "p.icc"), ImageCms.createProfile("sRGB"), 1
    )
    codes = [list(bytes.fromhex(row["hex"][1:])) for row in result.table()]
    assert np.median(np.abs(np.subtract(codes, np.asarray(shown)[0]))) <= 1
