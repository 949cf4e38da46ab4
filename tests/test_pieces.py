"""Building and writing in pieces gives what the whole image in memory gives."""

import pickle

import numpy as np
import pytest
import tifffile
from oracles import class_means, error_of
from PIL import Image
from skimage.color import rgb2lab

import wardseg
from wardseg import limits
from wardseg.images import picture, tiff_writer
from wardseg.images.read import read, scan
from wardseg.index import pixels
from wardseg.piecewise import passes, tally
from wardseg.storage.chunks import StoredArray

pytestmark = pytest.mark.usefixtures("small_pieces")


def assert_same(ours, whole):
    assert ours._tree.fingerprint == whole._tree.fingerprint
    assert ours.info() == whole.info()
    assert np.array_equal(ours.slice(40).labels, whole.slice(40).labels)
    assert np.array_equal(ours.slice(9).image(), whole.slice(9).image(), equal_nan=True)


@pytest.fixture
def deep(photo):
    noise = np.random.default_rng(0).integers(0, 256, photo.shape, np.uint16)
    return photo.astype(np.uint16) * 256 + noise


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"byteorder": ">"},
        {"planarconfig": "separate"},
        {"rowsperstrip": 7, "compression": "lzw", "predictor": True},
        {"rowsperstrip": 100, "compression": "zlib", "planarconfig": "separate"},
        {"tile": (48, 32), "compression": "zlib"},
        {"tile": (80, 80), "planarconfig": "separate", "bigtiff": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_tiff_layouts(photo, tmp_path, layout, dtype):
    image, path = photo.astype(dtype), tmp_path / "a.tif"
    if dtype == "f4":
        image[:70, :70] = np.nan  # a whole piece
    stored = np.moveaxis(image, 2, 0) if "planarconfig" in layout else image
    tifffile.imwrite(path, stored, photometric="rgb", **layout)
    assert len(scan(path, None).windows()) > 1
    assert_same(wardseg.build(path, out=tmp_path / "a.h5"), wardseg.build(path))


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.npy", "jpeg.tif", "a.webp"])
@pytest.mark.parametrize("options", [{}, {"space": "lab", "balance": 0.5}, {"method": "exact"}])
def test_other_formats(photo, tmp_path, name, options):
    path = tmp_path / name
    if name == "a.npy":
        np.save(path, photo)
    elif name == "jpeg.tif":
        tifffile.imwrite(path, photo, tile=(32, 32), compression="jpeg")
    else:
        Image.fromarray(photo).save(path)
    ours = wardseg.build(path, out=tmp_path / "a.h5", **options)
    assert_same(ours, wardseg.build(path, **options))
    assert_same(wardseg.load(tmp_path / "a.h5"), ours)


def test_public_files_read_alike_in_windows(shared):
    seen = 0
    for path in sorted((shared / "formats").rglob("*.*")):
        try:
            whole, found = read(path), scan(path, None)
        except wardseg.WardsegError:
            continue
        for window in found.windows() if found and found.size < 10**6 else ():
            part, seen = found.read(window), seen + 1
            used = [np.ones(r.shape[:2], bool) if r.used is None else r.used for r in (part, whole)]
            assert np.array_equal(part.pixels, whole.pixels[window], equal_nan=True), path
            assert np.array_equal(used[0], used[1][window]), path
    assert seen > 200


@pytest.mark.parametrize("name", ["mask.png", "mask.jpg", "mask.tif", "outline.png", None])
def test_masks_and_alpha(photo, tmp_path, name):
    chosen = np.add.outer(np.arange(len(photo)), np.arange(photo.shape[1])) > 150
    levels = chosen * np.uint8(255)
    drawn = np.dstack([0 * levels, levels]) if name == "outline.png" else levels
    mask = chosen if name is None else tmp_path / name
    if name:
        Image.fromarray(drawn).save(mask)
    tifffile.imwrite(path := tmp_path / "a.tif", np.dstack([photo, photo[..., 0]]), tile=(32, 32))
    ours = wardseg.build(path, mask=mask, out=tmp_path / "a.h5")
    assert_same(ours, wardseg.build(path, mask=mask))
    assert ours.n_pixels == np.sum(chosen & (photo[..., 0] > 0))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".npy"])
@pytest.mark.parametrize("n", [2, 4, 16, 200, 300, 9000])
def test_outputs_read_only_windows(photo, tmp_path, monkeypatch, suffix, n):
    monkeypatch.setattr(picture, "BAND_ROWS", 32)
    monkeypatch.setattr(tiff_writer, "BAND_ROWS", 32)
    monkeypatch.setattr(tiff_writer, "UNTILED_PIXELS", 0)
    monkeypatch.setattr(pixels, "TILE", (32, 32))
    result = wardseg.build(photo, out=tmp_path / "a.h5").slice(n)
    image, labels, sizes = result.image(), result.labels, []
    original = StoredArray.__getitem__

    def spy(self, window):
        sizes.append((part := original(self, window)).size)
        return part

    monkeypatch.setattr(StoredArray, "__getitem__", spy)
    result.save(tmp_path / f"p{suffix}")
    result.save_labels(tmp_path / f"l{suffix}")
    result.save_mask(tmp_path / f"m{suffix}", 1)
    window = slice(20, 50), slice(60, 90)
    assert np.array_equal(result.window_labels(*window), labels[window])
    assert np.array_equal(result.mask(1, window), labels[window] == 1)
    assert 0 < max(sizes) <= 32 * photo.shape[1]
    opened = {".png": Image.open, ".tif": tifffile.imread, ".npy": np.load}[suffix]
    painted = opened(tmp_path / f"p{suffix}")
    assert np.array_equal(painted.convert("RGB") if suffix == ".png" else painted, image)
    assert np.array_equal(opened(tmp_path / f"l{suffix}"), labels)
    assert np.array_equal(opened(tmp_path / f"m{suffix}"), 255 * (labels == 1))


def test_overviews_survive_saving_and_pickling(photo, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", photo, tile=(32, 32))
    built = wardseg.build(tmp_path / "a.tif", out=tmp_path / "a.h5")
    built.save(tmp_path / "b.h5")
    wardseg.build(photo).save(tmp_path / "c.h5")
    others = [wardseg.load(tmp_path / name) for name in ("b.h5", "c.h5")]
    index = built._image.index[:, :]
    for hierarchy in (built, pickle.loads(pickle.dumps(built)), *others):
        assert set(hierarchy._image.overviews) == {4, 16, 64}
        for step, overview in hierarchy._image.overviews.items():
            assert np.array_equal(overview[:, :], index[::step, ::step])


@pytest.mark.parametrize("space", ["native", "lab"])
@pytest.mark.parametrize("sample", [1000, 10**6])
def test_cells_as_leaves_keep_true_errors(deep, tmp_path, monkeypatch, space, sample):
    monkeypatch.setattr(passes, "LEAST_SAMPLE", sample)
    monkeypatch.setattr(tally, "WAITING_BYTES", 1000)
    hierarchy = wardseg.build(deep, max_leaves=500, space=space, out=tmp_path / "a.h5")
    points = deep if space == "native" else rgb2lab(deep)
    assert not hierarchy.lossless
    assert not hierarchy.info()["lossless"]
    assert 450 < hierarchy.n_leaves <= 500
    eight = hierarchy.slice(8)
    edited = [eight.refine(), eight.split(0), eight.merge(1, 2)]
    for result in [hierarchy.slice(n) for n in (1, 8, 100, 500)] + edited:
        assert result.error == pytest.approx(
            error_of(points, result.labels), 1e-3 if space == "lab" else 1e-9
        )
        assert result.rmse**2 * deep.size == pytest.approx(error_of(deep, result.labels))
        assert np.allclose(result.palette, class_means(deep, result.labels))
    assert hierarchy.errors()[-1] == hierarchy.slice(500).error > 0
    assert np.all(np.diff(hierarchy.errors(), 2) > -1e-9 * hierarchy.errors()[0])
    assert (
        eight.refine().error < eight.error < 1.1 * wardseg.build(deep, space=space).slice(8).error
    )
    assert hierarchy.slice(psnr=eight.psnr).n == 8
    alone = wardseg.build(deep, max_leaves=500, space=space, workers=1)
    assert np.array_equal(alone.errors(), hierarchy.errors())
    for needs_pixels in (
        hierarchy.forest,
        lambda: hierarchy.slice(psnr=99),
        lambda: eight.despeckle(3),
    ):
        with pytest.raises(wardseg.WardsegError, match="max_leaves"):
            needs_pixels()


def test_max_leaves_that_suffice_change_nothing(photo, hierarchy):
    assert_same(wardseg.build(photo, max_leaves=hierarchy.n_leaves), hierarchy)


def test_too_many_values_are_refused_with_an_estimate(deep, tmp_path, monkeypatch):
    monkeypatch.setattr(tally, "WAITING_BYTES", 1000)
    monkeypatch.setattr(limits, "SMALL", 0)
    monkeypatch.setattr(limits, "free_memory", lambda: 2e6)
    with pytest.raises(
        wardseg.WardsegError, match=r"up to [34]\d,\d+ distinct values.*max_leaves="
    ):
        wardseg.build(deep, out=tmp_path / "a.h5")
    assert not list(tmp_path.iterdir())


def test_a_file_that_changes_between_passes_is_refused(photo, tmp_path):
    def progress(stage, _):
        if stage == "SI":
            np.save(tmp_path / "a.npy", photo[::-1])

    np.save(tmp_path / "a.npy", photo)
    with pytest.raises(wardseg.WardsegError, match="changed"):
        wardseg.build(tmp_path / "a.npy", out=tmp_path / "a.h5", progress=progress)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_a_cut_off_file_is_refused(photo, tmp_path, name):
    Image.fromarray(photo).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(wardseg.WardsegError, match="cut-off"):
        wardseg.build(path, out=tmp_path / "a.h5")


def test_out_is_never_an_input(photo, tmp_path):
    np.save(path := tmp_path / "a.npy", photo)
    with pytest.raises(wardseg.WardsegError, match="is an input"):
        wardseg.build(path, out=path)
