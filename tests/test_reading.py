import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image, ImageOps

import wardseg

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def pixels(source, **options):
    return wardseg.build(source, **options).slice(2**31).image()


@pytest.mark.parametrize("kind", ["png", "tiff", "webp", "bmp", "ppm"])
@pytest.mark.parametrize("name", ["a.JPG", "b [page=2] ü 画像.png", "c.png[0]", "d"])
def test_content_decides_not_the_name(small, tmp_path, kind, name):
    for image in (small, 255 - small):  # the second time the same name holds other pixels
        Image.fromarray(image).save(tmp_path / name, kind, lossless=True)
        assert np.array_equal(pixels(tmp_path / name), image)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "layout",
    [
        {"compression": "lzw", "byteorder": ">"},
        {"compression": "zstd", "tile": (16, 16), "planarconfig": "separate"},
        {"compression": "zlib", "bigtiff": True, "planarconfig": "separate", "byteorder": ">"},
    ],
)
@pytest.mark.parametrize("bands", [2, 4, 9])
def test_tiff_layouts_keep_values(tmp_path, dtype, layout, bands):
    image = np.random.default_rng(0).integers(-999, 999, (21, 19, bands)).astype(dtype)
    stored = np.moveaxis(image, 2, 0) if "planarconfig" in layout else image
    tifffile.imwrite(
        tmp_path / "a.tif", stored, photometric="minisblack", **{"planarconfig": "contig"} | layout
    )
    result = wardseg.build(tmp_path / "a.tif").slice(2**31)
    assert result.palette.shape[1] == bands  # no band is taken for alpha
    result.save(tmp_path / "b.tif")
    assert (
        result.image().tobytes() == tifffile.imread(tmp_path / "b.tif").tobytes() == image.tobytes()
    )


@pytest.mark.parametrize("bits", [1, 4, 12])
def test_odd_depths(tmp_path, bits):
    image = (np.arange(48).reshape(6, 8) * 91 % 2**bits).astype({1: bool, 4: "u1", 12: "u2"}[bits])
    tifffile.imwrite(tmp_path / "a.tif", image, bitspersample=bits, photometric="minisblack")
    result = wardseg.build(tmp_path / "a.tif").slice(99)
    assert np.array_equal(result.image(), image)
    result.save(tmp_path / "b.tif")
    result.save(tmp_path / "b.png")
    with rasterio.open(tmp_path / "b.tif") as out:
        assert np.array_equal(out.read(1), image)
        assert out.tags(1, "IMAGE_STRUCTURE")["NBITS"] == str(bits)
    shown = np.asarray(Image.open(tmp_path / "b.png"))
    assert np.allclose(shown / np.iinfo(shown.dtype).max, image / (2**bits - 1), atol=1e-4)


def test_white_is_zero_netpbm_and_npy(small, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", 255 - small[..., 0], photometric="miniswhite")
    assert np.array_equal(pixels(tmp_path / "a.tif"), small[..., 0])
    deep = small * np.uint16(4)
    (tmp_path / "a.ppm").write_bytes(b"P6\n# note\n43 50\n1023\n" + deep.astype(">u2").tobytes())
    assert np.array_equal(pixels(tmp_path / "a.ppm"), deep)
    (tmp_path / "a.pbm").write_text("P1 2 2 1 0 0 0")
    assert pixels(tmp_path / "a.pbm").tolist() == [[0, 255], [255, 255]]
    np.save(tmp_path / "a.npy", np.asfortranarray(small / 7))
    assert np.array_equal(pixels(tmp_path / "a.npy"), small / 7)


@pytest.mark.parametrize("kind", ["jpeg", "png", "tiff", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(small, tmp_path, kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(small).save(tmp_path / "a", kind, exif=exif, lossless=True)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "a")))
    assert np.array_equal(pixels(Image.open(tmp_path / "a")), upright)
    wardseg.build(tmp_path / "a").slice(2**31).save(tmp_path / "b.png")
    assert np.array_equal(pixels(tmp_path / "b.png"), upright)


def test_masks_in_every_usual_form(small, tmp_path):
    mask = np.hypot(*(np.indices(small.shape[:2]) - 20)) < 15
    grey = mask.astype(np.uint8)
    forms = {
        "ones.png": grey,
        "white.bmp": grey * 255,
        "bits.tif": mask,
        "red.png": np.dstack([grey * 200, 0 * grey, 0 * grey]),
        "silhouette.png": np.dstack([0 * small, grey * 255]),
        "opaque.png": np.dstack([grey, grey, grey, 0 * grey + 1]) * 255,
        "lossy.jpg": grey * 255,
        "lossy.webp": grey * 255,
    }
    for name, form in forms.items():
        Image.fromarray(form).save(tmp_path / name)
        assert np.array_equal(
            wardseg.build(small, mask=tmp_path / name).slice(2).labels >= 0, mask
        ), name


def test_opaque_alpha_changes_nothing(small, tmp_path):
    Image.fromarray(small).convert("RGBA").save(tmp_path / "a.png")
    assert (
        wardseg.build(tmp_path / "a.png").slice(8).table() == wardseg.build(small).slice(8).table()
    )


def test_overviews_masks_and_previews_are_not_pages(small, tmp_path):
    mask = small[..., 0] > 30
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 43, 50, 3, dtype="uint8") as file:
        file.write(small.transpose(2, 0, 1))
        file.write_mask(mask)
        file.build_overviews([2, 4])
    assert np.array_equal(pixels(tmp_path / "a.tif"), small * mask[..., None])
    first, second = Image.fromarray(small), Image.fromarray(255 - small)
    first.save(tmp_path / "a.jpg", "mpo", save_all=True, append_images=[second])
    assert np.array_equal(pixels(tmp_path / "a.jpg"), Image.open(tmp_path / "a.jpg"))
    for name in ("b.png", "b.tif"):
        first.copy().save(tmp_path / name, save_all=True, append_images=[second.copy()])
        with pytest.raises(wardseg.WardsegError, match="--page"):
            wardseg.build(tmp_path / name)
        with pytest.raises(wardseg.WardsegError, match="no page 2"):
            wardseg.build(tmp_path / name, page=2)
        assert np.array_equal(pixels(tmp_path / name, page=1), second)


@pytest.mark.parametrize(
    "kind", ["png", "jpeg", "tiff", "webp", "gif", "bmp", "ppm", "avif", "npy"]
)
def test_truncated_files_are_refused(photo, tmp_path, kind):
    path = tmp_path / f"a.{kind}"
    np.save(path, photo) if kind == "npy" else Image.fromarray(photo).save(path)
    whole = path.read_bytes()
    for share in (0, 0.001, 0.1, 0.5, 0.98):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(wardseg.WardsegError):
            wardseg.build(path)


def test_jpeg_with_stray_bytes_opens_but_not_with_a_hole(photo, tmp_path):
    path = tmp_path / "a.jpg"
    Image.fromarray(photo).save(path)
    whole, expected = path.read_bytes(), pixels(path)
    path.write_bytes(whole[:2000] + whole[4000:])
    with pytest.raises(wardseg.WardsegError, match="damaged"):
        wardseg.build(path)
    path.write_bytes(whole.replace(b"\xff\xda", b"\0\0\xff\xda", 1) + b"a trailer")
    assert np.array_equal(pixels(path), expected)


def promise(path, side):
    """A PNG whose header promises a square of pixels that it does not have."""
    Image.new("RGB", (1, 1)).save(path)
    data, header = path.read_bytes(), b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def test_a_header_past_the_limit(tmp_path):
    promise(tmp_path / "a.png", 100_000)
    with pytest.raises(wardseg.WardsegError, match=r"100,000 x 100,000 .* GB.* limit"):
        wardseg.build(tmp_path / "a.png")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")
def test_under_a_memory_cap(small, tmp_path):
    import resource

    def run(name):
        command = [sys.executable, "-m", "wardseg", "compare", name, "-n", "2", "--workers", "2"]
        cap = lambda: resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))  # noqa: E731
        return subprocess.run(command, cwd=tmp_path, preexec_fn=cap, capture_output=True, text=True)

    promise(tmp_path / "large.png", 22_000)
    Image.fromarray(small).save(tmp_path / "small.png")
    assert "needs about 5.7 GB of memory" in run("large.png").stderr
    assert run("small.png").returncode == 0


def test_unclear_masks_and_unmarked_alpha(small, tmp_path):
    with pytest.raises(wardseg.WardsegError, match="no black"):
        wardseg.build(small, mask=1 + (small[..., 0] > 99))
    rgba = np.dstack([small, 255 * (small[..., 0] > 99)]).astype(np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", rgba, photometric="rgb", extrasamples=[0])
    assert wardseg.build(tmp_path / "a.tif", alpha=True).n_pixels == np.sum(small[..., 0] > 99)


def gdal(path, bands, **options):
    count, height, width = bands.shape
    return rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **options)


def test_absent_tiles_are_nodata(tmp_path):
    bands, least = np.ones((1, 64, 64), "f4"), np.finfo("f4").min
    with gdal(
        tmp_path / "a.tif",
        bands,
        tiled=True,
        blockxsize=16,
        blockysize=16,
        sparse_ok=True,
        nodata=least,
    ) as file:
        file.write(bands[:, :16, :16], window=((0, 16), (0, 16)))
    assert wardseg.build(tmp_path / "a.tif").n_pixels == 256
    assert wardseg.build(bands[0], weights=tmp_path / "a.tif").n_pixels == 256


def test_codecs_that_would_be_misread_are_refused(small, tmp_path):
    holed = np.where(small > 99, small, np.nan).astype("f4").T[:1]
    for bands, options in [
        (holed, {"compress": "lerc"}),
        (small.T, {"compress": "jpeg", "photometric": "minisblack"}),
    ]:
        with gdal(tmp_path / "a.tif", bands, **options) as file:
            file.write(bands)
        with pytest.raises(wardseg.WardsegError, match="not supported"):
            wardseg.build(tmp_path / "a.tif")
    with gdal(tmp_path / "a.tif", small.T, compress="lerc") as file:
        file.write(small.T)
    assert np.array_equal(pixels(tmp_path / "a.tif"), small.swapaxes(0, 1))


def test_files_beside_the_image(small, tmp_path):
    place, mask = rasterio.Affine(2, 0.5, 100, 0.25, -2, 900), small.T[0] > 99
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False),
        gdal(tmp_path / "a.tif", small.T, transform=place, profile="baseline", tfw="yes") as file,
    ):
        file.write(small.T)
        file.write_mask(mask)
    wardseg.build(tmp_path / "a.tif").slice(3).save(tmp_path / "b.tif")
    with rasterio.open(tmp_path / "b.tif") as file:
        assert file.transform.almost_equals(place)
        assert np.array_equal(file.dataset_mask() > 0, mask)


def test_hidden_frames_and_ycbcr(small, tmp_path):
    image = Image.fromarray(small)
    image.copy().save(tmp_path / "a.avif", save_all=True, append_images=[image.rotate(180)])
    tifffile.imwrite(
        tmp_path / "a.tif", small.T, imagej=True, truncate=True, metadata={"axes": "ZYX"}
    )
    for name, message in [("a.avif", "--page"), ("a.tif", "stack")]:
        with pytest.raises(wardseg.WardsegError, match=message):
            wardseg.build(tmp_path / name)
    image.convert("YCbCr").save(tmp_path / "y.tif")
    assert np.abs(pixels(tmp_path / "y.tif") - small.astype(int)).max() <= 3


def test_a_heic_may_name_display_p3_without_a_profile(tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    file = pillow_heif.from_pillow(Image.new("RGB", (64, 64), (201, 60, 50)))
    codes = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 0}
    file.save(tmp_path / "a.heic", quality=-1, chroma=444, save_nclx_profile=True, **codes)
    code = wardseg.build(tmp_path / "a.heic").slice(1).table()[0]["hex"]
    assert (
        np.abs(np.subtract(list(bytes.fromhex(code[1:])), [219, 41, 39])).max() <= 2
    )  # by the matrix
