import numpy as np
import pytest
from oracles import class_means, error_of
from skimage import color

import wardseg
from wardseg.images.spaces import Colouring


def cone(image):
    hue, saturation, value = np.moveaxis(color.rgb2hsv(image), 2, 0)
    turn = saturation * value * np.exp(2j * np.pi * hue)
    return np.dstack([turn.real, turn.imag, value])


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257), 1 / 255])
@pytest.mark.parametrize(
    ("space", "convert"), [("lab", color.rgb2lab), ("yuv", color.rgb2yuv), ("hsv", cone)]
)
def test_the_error_is_measured_in_the_space(small, space, convert, scale):
    image, factors = small * scale, [0.5, 1, 2]
    result = wardseg.build(image, space=space, channel_weights=factors).slice(9)
    assert np.isclose(
        result.error, error_of(convert(small) * np.sqrt(factors), result.labels), 1e-3
    )
    assert np.allclose(result.palette, class_means(image, result.labels))
    assert np.isclose(result.rmse, np.sqrt(error_of(image, result.labels) / image.size))


def test_conversions():
    colours = np.random.default_rng(0).integers(0, 256, (500, 3), np.uint8)
    assert np.allclose(Colouring(255).lab(colours), color.rgb2lab(colours), atol=0.02)
    # Oklab's published values for white, red, green and blue.
    published = [
        [1, 0, 0],
        [0.62796, 0.22486, 0.12585],
        [0.86644, -0.23389, 0.1795],
        [0.45201, -0.03246, -0.31153],
    ]
    assert np.allclose(Colouring(1).oklab(np.vstack([np.ones(3), np.eye(3)])), published, atol=1e-4)


def test_lab_without_lightness_ignores_shading():
    shades = np.linspace(35, 75, 40)[:, None] * np.ones(20)
    lab = np.dstack([shades, np.tile(np.repeat([-6, 6], 10), (40, 1)), 0 * shades])
    hierarchy = wardseg.build(color.lab2rgb(lab), space="lab", channel_weights=[0, 1, 1])
    labels = hierarchy.slice(2).labels
    assert np.array_equal(labels == labels[0, 0], lab[..., 1] < 0)
    assert np.array_equal(hierarchy.slice(10**6).image(), color.lab2rgb(lab))


@pytest.mark.parametrize("options", [{}, {"method": "exact"}, {"superpixels": "grid"}])
def test_weights(small, tmp_path, options):
    weights = np.random.default_rng(0).random(small.shape[:2]) ** 4
    weights[:5] = 0
    wardseg.build(small, weights=weights, **options).save(tmp_path / "a.h5")
    hierarchy = wardseg.load(tmp_path / "a.h5")
    for result in (hierarchy.slice(6), hierarchy.slice(6).refine(), hierarchy.slice(1100)):
        assert np.array_equal(result.labels < 0, weights == 0)
        assert result.counts.sum() == np.count_nonzero(weights)
        assert np.isclose(result.error, error_of(small, result.labels, weights))
        assert np.allclose(result.palette, class_means(small, result.labels, weights))


def test_weights_and_flips(photo):
    weights = np.random.default_rng(0).random(photo.shape[:2])
    first = wardseg.build(photo, weights=weights, space="oklab")
    other = wardseg.build(photo[::-1], weights=weights[::-1], space="oklab")
    assert np.array_equal(first.errors(), other.errors())


@pytest.mark.parametrize(
    "options", [{"space": "lab", "channel_weights": [0, 1, 1]}, {"balance": 1}]
)
def test_slicing_by_psnr_off_the_error_curve(small, options):
    hierarchy = wardseg.build(small, **options)
    levels = np.array([hierarchy.slice(n).psnr for n in range(1, 150)])
    for psnr in (5, levels[7], levels[40] - 0.01, levels.max()):
        assert hierarchy.slice(psnr=psnr).n == np.argmax(levels >= psnr) + 1


def test_balance_keeps_a_small_vivid_patch():
    rng = np.random.default_rng(0)
    image = (
        np.linspace(40, 200, 300)[:, None, None] * [0.6, 1, 0.5] + rng.integers(0, 3, (300, 300, 3))
    ).astype(np.uint8)
    image[9:17, 9:17] = rng.integers(0, 20, (8, 8, 3)) + np.array([230, 0, 20])

    def patch(balance):
        return wardseg.build(image, balance=balance).slice(4).image()[12, 12].astype(int)

    assert patch(0)[0] < 130
    assert np.abs(patch(1) - [240, 10, 30]).max() < 5
    colours = np.unique(image.reshape(-1, 3), axis=0)
    assert np.isclose(
        wardseg.build(image, balance=1).errors(1)[0], colours.var(axis=0).sum() * len(colours)
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda a: a * 1.0, {"space": "lab"}, "0 to 1"),
        (lambda a: a[..., :2], {"space": "hsv"}, "2 channels"),
        (np.asarray, {"space": "xyz"}, "space must be"),
        (np.asarray, {"channel_weights": [1, 1]}, "needs 3"),
        (np.asarray, {"channel_weights": [1, -1, 1]}, "negative"),
        (np.asarray, {"balance": 2}, "0 to 1"),
        (np.asarray, {"weights": np.full((50, 43), np.nan)}, "finite"),
        (np.asarray, {"weights": np.zeros((50, 43))}, "no pixel"),
    ],
)
def test_refusals(small, change, options, message):
    with pytest.raises(wardseg.WardsegError, match=message):
        wardseg.build(change(small), **options)
