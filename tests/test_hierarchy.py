import numpy as np
import pytest
from oracles import class_means, error_of, pair_costs
from scipy.cluster import hierarchy as scipy_hierarchy

import wardseg

WAYS = {
    "default": lambda shape: {},
    "untuned": lambda shape: {"tune": False},
    "few": lambda shape: {"n_superpixels": 7},
    "exact": lambda shape: {"method": "exact"},
    "regions": lambda shape: {"superpixels": "connected"},
    "grid": lambda shape: {"superpixels": "grid"},
    "labels": lambda shape: {"superpixels": np.indices(shape).sum(axis=0) // 7 * -3},
}


@pytest.fixture(params=WAYS)
def build(request):
    return lambda image, **more: wardseg.build(
        image, **WAYS[request.param](image.shape[:2]), **more
    )


def lowest(image, where):
    return min(map(tuple, np.atleast_3d(image)[where].tolist()))


def assert_sound(hierarchy, image, levels=40):
    errors, total = hierarchy.errors(), hierarchy.n_leaves
    assert len(errors) == total
    assert errors[-1] == 0
    assert np.all(np.diff(errors, 2) >= -1e-12 * errors[:-2])
    for n in sorted({*range(1, min(levels, total) + 1), total // 2 + 1, total}):
        result, finer = hierarchy.slice(n), hierarchy.slice(n + 1)
        labels, used = result.labels, result.labels >= 0
        assert np.array_equal(np.bincount(labels[used]), result.counts)
        assert np.count_nonzero(result.counts) == result.n == n
        assert result.error == errors[n - 1]
        assert np.isclose(
            result.error, error_of(image, labels), rtol=1e-9, atol=1e-14 * errors[0] + 1e-20
        )
        assert np.allclose(result.palette, class_means(image, labels))
        assert finer.n == min(n + 1, total)
        if n < total:
            moved = finer.labels != labels
            (split,) = np.unique(labels[moved])
            assert np.array_equal(moved, finer.labels == n)
            kept = finer.labels == split
            assert (-kept.sum(), lowest(image, kept)) <= (-moved.sum(), lowest(image, moved))
    painted = hierarchy.slice(total).image()
    assert (painted.dtype, painted.shape) == (image.dtype, image.shape)
    assert painted[used].tobytes() == image[used].tobytes()


def test_a_photograph(build, small):
    assert_sound(build(small), small)


@pytest.mark.parametrize("seed", range(12))
def test_random_tied_images(build, seed):
    rng = np.random.default_rng(seed)
    shape = (*rng.integers(1, 30, 2), rng.integers(1, 6))
    image = rng.integers(0, rng.integers(2, 12), shape, dtype=np.uint8)
    mask = rng.random(shape[:2]) < 0.7 if seed % 2 else np.ones(shape[:2], bool)
    mask[0, 0] = True
    hierarchy = build(image, mask=mask)
    assert hierarchy.n_pixels == mask.sum()
    assert np.array_equal(hierarchy.slice(2).labels >= 0, mask)
    assert not hierarchy.slice(2).image()[~mask].any()
    assert_sound(hierarchy, image, 12)


@pytest.mark.parametrize(
    "image",
    [
        np.array([[[1, 2, 3]]], np.uint8),
        np.full((9, 7, 3), 0.1),
        np.arange(300, dtype=np.uint16)[None],
        np.arange(300, dtype=np.int32)[:, None] ** 2,
        (np.indices((16, 16)).sum(axis=0) % 2 * 255).astype(np.uint8),
        np.eye(5, dtype=bool),
        np.array([[0.0, -0.0, 1.0, -0.0]]),
    ],
    ids=["pixel", "colour", "row", "column", "checkerboard", "bool", "zeros"],
)
def test_plain_images(build, image):
    assert_sound(build(image), image, 5)


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 11])
@pytest.mark.parametrize(
    "dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
)
def test_every_type(dtype, channels):
    rng = np.random.default_rng(channels)
    if dtype[0] == "f":
        image = rng.normal(0, 100, (20, 25, channels)).astype(dtype)
    else:
        limits = np.iinfo(dtype)
        image = rng.integers(limits.min, limits.max, (20, 25, channels), dtype, endpoint=True)
        image[0, :3] = [[limits.max], [limits.max - 1], [limits.min]]
    image[10:] = image[:10]
    hierarchy = wardseg.build(image)
    assert hierarchy.n_leaves == len(np.unique(image.reshape(-1, channels), axis=0))
    assert_sound(hierarchy, image, 4)


def test_long_doubles_and_other_byte_orders(small):
    expected = wardseg.build(small).slice(9).labels
    for dtype in (np.longdouble, ">u2", ">f4"):
        assert np.array_equal(wardseg.build(small.astype(dtype)).slice(9).labels, expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_results_ignore_workers_and_flips(photo, dtype):
    image = np.tile(photo, (3, 3, 1)).astype(dtype)
    first = wardseg.build(image, workers=1)
    changes = [lambda a: a, np.flipud, np.fliplr, lambda a: a.swapaxes(0, 1)]
    for workers, change in enumerate(changes, 2):
        other = wardseg.build(change(image), workers=workers)
        assert np.array_equal(other.errors(), first.errors())
        for n in (2, 50, 3000, first.n_leaves):
            assert np.array_equal(other.slice(n).labels, change(first.slice(n).labels))


@pytest.mark.parametrize("count", [4, 30, 400])
def test_si_on_a_grid(photo, count):
    hierarchy = wardseg.build(photo, superpixels="grid", n_superpixels=count)
    info, result = hierarchy.info(), hierarchy.slice(count)
    assert info["n_superpixels"] == count
    assert info["si"]["steps"] > 0
    assert np.isclose(info["si"]["error_after"], error_of(photo, result.labels))
    divisibility = result.error - hierarchy.slice(count + 1).error
    assert pair_costs(result.palette, result.counts).min() >= divisibility * (1 - 1e-9)
    assert result.error <= 1.5 * wardseg.build(photo, method="exact").slice(count).error


def test_si_starts_from_the_users_labels(small):
    labels = np.indices(small.shape[:2])[0] // 10
    info = wardseg.build(small, superpixels=labels).info()
    assert np.isclose(info["si"]["error_before"], error_of(small, labels))
    assert info["si"]["error_after"] < info["si"]["error_before"]


@pytest.mark.parametrize("psnr", [0, 20, 33.3, 60, np.inf])
def test_slicing_by_psnr(hierarchy, photo, psnr):
    def measured(n):
        error = error_of(photo, hierarchy.slice(n).labels)
        return 10 * np.log10(255**2 * photo.size / error) if error else np.inf

    result = hierarchy.slice(psnr=psnr)
    assert np.isclose(result.psnr, measured(result.n))
    assert result.psnr >= psnr
    assert result.n == 1 or measured(result.n - 1) < psnr


def test_to_linkage(hierarchy):
    matrix, labels = hierarchy.to_linkage(20), hierarchy.slice(20).labels
    assert scipy_hierarchy.is_valid_linkage(matrix)
    assert np.allclose(matrix[::-1, 2] ** 2 / 2, -np.diff(hierarchy.errors(20)))
    groups = scipy_hierarchy.fcluster(matrix, 6, "maxclust")[labels]
    assert len(set(zip(groups.ravel(), hierarchy.slice(6).labels.ravel(), strict=True))) == 6
    assert hierarchy.to_linkage(1).shape == (0, 4)


def test_image_and_window(hierarchy):
    result = hierarchy.slice(7)
    assert np.array_equal(result.image(), np.rint(result.palette)[result.labels])
    window = slice(5, 90, 3), slice(None, 20, -2)
    assert np.array_equal(result.window(*window), result.image()[window])
    assert result.window(slice(0, 0), slice(None)).size == 0


def test_unused_pixels_come_back_unused(small):
    floats = small.astype(np.float32)
    floats[0, 0, 1], floats[1, 1] = np.nan, np.inf
    result = wardseg.build(floats).slice(3)
    assert np.argwhere(result.labels < 0).tolist() == [[0, 0], [1, 1]]
    assert np.array_equal(np.isnan(result.image()).all(axis=2), result.labels < 0)

    rgba = np.dstack([small, small[..., 0] // 64 * 85])
    result = wardseg.build(rgba, alpha=True).slice(3)
    assert np.array_equal(result.image()[..., 3], rgba[..., 3])
    assert np.array_equal(result.labels, wardseg.build(small, mask=rgba[..., 3]).slice(3).labels)


def test_the_input_is_neither_changed_nor_kept(small):
    image = small.copy()
    hierarchy = wardseg.build(image)
    assert np.array_equal(image, small)
    image[:] = 0
    hierarchy.errors()[:] = 0
    assert np.array_equal(hierarchy.slice(10**9).image(), small)
    assert hierarchy.slice(1).error > 0


def test_clear_errors(hierarchy, small, tmp_path):
    (tmp_path / "text.png").write_text("not a picture")
    for call, message in [
        (lambda: wardseg.build(np.zeros((0, 4, 3))), "empty"),
        (lambda: wardseg.build(np.zeros(4)), "shape"),
        (lambda: wardseg.kmeans([small[..., 0], small[..., 1]], 2), "one image"),
        (lambda: wardseg.build(small.astype(complex)), "integers or floats"),
        (lambda: wardseg.build(small * 1e300), "within"),
        (lambda: wardseg.build(small, mask=np.zeros(small.shape[:2], bool)), "no pixel"),
        (lambda: wardseg.build(small, mask=np.ones((2, 3))), "3 x 2 .* 43 x 50"),
        (lambda: wardseg.build(small, method="fast"), "method must be"),
        (lambda: wardseg.build(small, superpixels="colour"), "color, grid"),
        (lambda: wardseg.build(small, workers=0), "workers"),
        (lambda: wardseg.build(tmp_path / "absent.png"), "no such file"),
        (lambda: wardseg.build(tmp_path / "text.png"), "not an image"),
        (lambda: hierarchy.slice(0), "at least 1"),
        (lambda: hierarchy.slice(), "either"),
    ]:
        with pytest.raises(wardseg.WardsegError, match=message):
            call()


def test_progress_is_reported_and_can_stop_a_build(photo):
    seen = []
    wardseg.build(photo, progress=lambda stage, done: seen.append((stage, done)))
    assert {"SI", "tuning"} <= {stage for stage, _ in seen}
    assert all(0 <= done <= 1 for _, done in seen)

    def stop(stage, done):
        if stage.startswith("Ward") and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wardseg.build(photo, progress=stop, workers=3)


@pytest.mark.parametrize("seed", range(150))
def test_tuning_survives_leaves_that_fall_empty(seed):
    rng = np.random.default_rng(seed)
    image = rng.normal(size=(*rng.integers(2, 40, 2), rng.integers(1, 10))) ** rng.choice([1, 3, 9])
    image = np.round(image, rng.integers(0, 9))
    hierarchy = wardseg.build(image, weights=rng.random(image.shape[:2]) ** rng.choice([0, 9]))
    assert np.array_equal(hierarchy.slice(10**6).image(), image)
    assert np.all(np.diff(hierarchy.errors()) <= 0)


@pytest.mark.parametrize("options", [{}, {"n_superpixels": 1}, {"n_superpixels": 9, "tune": False}])
def test_many_bands(photo, options):
    rng = np.random.default_rng(0)
    image = (photo[::2, ::2] @ rng.random((3, 40)) * 9 + rng.normal(0, 20, (100, 86, 40))).astype(
        "i2"
    )
    hierarchy = wardseg.build(image, **options)
    assert_sound(hierarchy, image, 4)
    assert np.array_equal(
        wardseg.build(image[::-1], workers=3, **options).errors(), hierarchy.errors()
    )
    assert options or hierarchy.slice(16).error < 1.15 * wardseg.kmeans(image, 16, attempts=3).error


@pytest.mark.parametrize("method", ["superpixel", "exact", "connected"])
def test_tree_order_does_not_depend_on_its_runs(small, method, monkeypatch):
    expected = wardseg.build(small, method=method).slice(10**6).labels
    for run in (1, 7, 300):
        monkeypatch.setattr("wardseg._ext.ordering.RUN", run)
        assert np.array_equal(wardseg.build(small, method=method).slice(10**6).labels, expected)
