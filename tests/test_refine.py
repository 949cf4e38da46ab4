import itertools

import numpy as np
import pytest
from oracles import error_of
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans

import wardseg


def best_kmeans(image, n, runs):
    colours, counts = np.unique(image.reshape(-1, 3), axis=0, return_counts=True)
    return KMeans(n, n_init=runs, random_state=0).fit(colours * 1.0, sample_weight=counts).inertia_


def test_tuning_comes_near_kmeans(hierarchy, photo):
    ns = np.array([2, 3, 5, 8, 16, 40])
    best = [best_kmeans(photo, n, 3) for n in ns]
    untuned = wardseg.build(photo, tune=False)
    tuned, plain = (np.mean(h.errors()[ns - 1] / best) for h in (hierarchy, untuned))
    assert tuned < min(1.09, plain)
    assert (hierarchy.info()["tuned"], untuned.info()["tuned"]) == (True, False)


@pytest.mark.parametrize("n", [2, 5, 16, 70])
def test_refining_beats_kmeans_and_keeps_labels(hierarchy, photo, n):
    start = hierarchy.slice(n)
    result = start.refine()
    assert np.count_nonzero(result.counts) == result.n == n
    assert np.isclose(result.error, error_of(photo, result.labels))
    assert result.error <= min(start.error, 1.005 * best_kmeans(photo, n, 3))
    shared = np.histogram2d(start.labels.ravel(), result.labels.ravel(), n)[0]
    assert np.trace(shared) == shared[linear_sum_assignment(shared, maximize=True)].sum()


def test_refining_is_repeatable(photo, tmp_path):
    first = wardseg.build(photo, workers=1)
    wardseg.build(photo[::-1], workers=3).save(tmp_path / "a.h5")
    again = wardseg.load(tmp_path / "a.h5").slice(30).refine()
    assert np.array_equal(again.labels[::-1], first.slice(30).refine().labels)


@pytest.mark.parametrize("seed", range(30))
def test_refining_odd_images(seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(
        0, 4, (*rng.integers(1, 16, 2), rng.integers(1, 7))
    ) * 10.0 ** rng.integers(-60, 60)
    image[0, 0] *= 10.0 ** rng.integers(0, 30)
    options = [{}, {"superpixels": "grid"}, {"weights": 10 ** rng.uniform(-9, 9, image.shape[:2])}]
    hierarchy = wardseg.build(image, **options[seed % 3])
    for n in (1, 2, 7, 60, 10**6):
        start = hierarchy.slice(n)
        for result in (start.refine(), start.refine().refine()):
            assert np.count_nonzero(result.counts) == start.n
            assert result.error <= start.error


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("n", [2, 3, 5])
def test_grey_is_optimal(channels, n):
    grey = (np.random.default_rng(n).integers(0, 14, (20, 20)) ** 2).astype(np.uint8)
    image = np.dstack([grey] * channels)
    cuts = itertools.combinations(np.unique(grey)[1:], n - 1)
    least = min(error_of(image, np.digitize(grey, cut)) for cut in cuts)
    assert np.isclose(wardseg.build(image).slice(n).refine().error, least)
    assert np.isclose(wardseg.otsu(image, n).error, least)
