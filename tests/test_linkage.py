import numpy as np
import pytest
from oracles import assert_merges_are_cheapest
from scipy.cluster import hierarchy as scipy_hierarchy

import wardseg
from wardseg.clustering import ward


@pytest.fixture(params=[ward.REGION_SIZE, 40], ids=["one region", "many regions"])
def regions(request, monkeypatch):
    monkeypatch.setattr(ward, "REGION_SIZE", request.param)


@pytest.mark.usefixtures("regions")
@pytest.mark.parametrize("shape", [(2, 1), (90, 2), (1500, 1), (2500, 3), (900, 4), (600, 20)])
def test_equals_scipy(shape):
    points = np.random.default_rng(1).normal(size=shape) ** 3
    assert np.allclose(wardseg.linkage(points), scipy_hierarchy.ward(points), rtol=1e-9, atol=0)


@pytest.mark.usefixtures("regions")
@pytest.mark.parametrize("power", [2, -2, 0.5])
def test_one_long_chain(power):
    points = np.arange(1.0, 1200)[:, None] ** power
    points *= 1 + 1e-7 * np.random.default_rng(0).random(points.shape)
    assert np.allclose(wardseg.linkage(points), scipy_hierarchy.ward(points), rtol=1e-9, atol=0)


@pytest.mark.usefixtures("regions")
@pytest.mark.parametrize("seed", range(8))
def test_tied_merges_are_cheapest(seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, rng.integers(2, 9), (170, seed % 4 + 1)).astype(float)
    weights = rng.choice([1.0, 1, 2, 1000], 170) if seed >= 4 else None
    matrix = wardseg.linkage(points, weights)
    assert scipy_hierarchy.is_valid_linkage(matrix)
    assert scipy_hierarchy.is_monotonic(matrix)
    assert_merges_are_cheapest(matrix, points, weights)


@pytest.mark.usefixtures("regions")
def test_a_lattice():
    points = np.indices((6, 6, 5)).reshape(3, -1).T.astype(float)
    assert_merges_are_cheapest(wardseg.linkage(points), points)


def test_a_weight_is_copies():
    rng = np.random.default_rng(2)
    points, weights = rng.random((200, 3)), rng.integers(1, 5, 200)
    heights = scipy_hierarchy.ward(np.repeat(points, weights, axis=0))[-199:, 2]
    assert np.allclose(wardseg.linkage(points, weights)[:, 2], heights)


def test_workers_do_not_matter():
    points = np.random.default_rng(3).integers(0, 40, (30000, 3))
    assert np.array_equal(wardseg.linkage(points, workers=1), wardseg.linkage(points, workers=3))


def test_one_point():
    assert wardseg.linkage([[1.0, 2.0]]).shape == (0, 4)


def test_exact_method_is_ward_over_pixels():
    image = np.random.default_rng(4).random((300, 3))[np.arange(900).reshape(30, 30) ** 2 % 293]
    costs = scipy_hierarchy.ward(image.reshape(-1, 3))[:, 2] ** 2 / 2
    errors = wardseg.build(image, method="exact").errors()
    assert np.allclose(errors, np.cumsum(costs)[::-1][: len(errors)])
