import numpy as np
import pytest
from oracles import class_means, error_of, pair_costs
from scipy import ndimage
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.sparse import coo_array
from sklearn.cluster import ward_tree

import wardseg
from wardseg.stages import connected


def touching(labels, connectivity):
    """All pairs of labels of touching pixels."""
    pairs = [(labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])]
    pairs += [(labels[1:, 1:], labels[:-1, :-1]), (labels[1:, :-1], labels[:-1, 1:])] * (
        connectivity == 8
    )
    a, b = (np.concatenate([pair[k].ravel() for pair in pairs]) for k in (0, 1))
    return a[(a >= 0) & (b >= 0)], b[(a >= 0) & (b >= 0)]


def regions(labels, connectivity):
    structure = ndimage.generate_binary_structure(2, connectivity // 4)
    return sum(ndimage.label(labels == k, structure)[1] for k in range(labels.max() + 1))


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("kind", ["noise", "specks", "row"])
def test_equals_scikit_learn(connectivity, kind):
    rng = np.random.default_rng(0)
    image = rng.random((1, 900, 1) if kind == "row" else (45, 50, 3))
    if kind == "specks":  # one region with hundreds of neighbours
        image *= np.where(rng.random((45, 50, 1)) < 0.15, 1, 1e-4)
    size = image.shape[0] * image.shape[1]
    a, b = touching(np.arange(size).reshape(image.shape[:2]), connectivity)
    graph = coo_array((np.ones(len(a)), (a, b)), (size, size))
    heights = ward_tree(image.reshape(size, -1), connectivity=graph, return_distance=True)[4]
    hierarchy = wardseg.build(image, method="connected", connectivity=connectivity)
    assert np.allclose(hierarchy.to_linkage(size)[:, 2], heights, rtol=1e-9, atol=0)
    assert np.allclose(hierarchy.errors()[:-1], np.cumsum(heights**2 / 2)[::-1], rtol=1e-9, atol=0)


def assert_cheapest(hierarchy, image, connectivity, levels, slack):
    for n in levels:
        result = hierarchy.slice(n)
        assert regions(result.labels, connectivity) == result.n == n
        assert np.isclose(result.error, error_of(image, result.labels))
        if n > hierarchy.n_islands:
            coarser = hierarchy.slice(n - 1)
            assert np.array_equal(coarser.labels != result.labels, result.labels == n - 1)
            costs = pair_costs(class_means(image, result.labels), result.counts)
            assert (
                coarser.error - result.error
                <= costs[touching(result.labels, connectivity)].min() * slack + 1e-7
            )


@pytest.mark.parametrize("seed", range(12))
def test_tied_and_masked_images(seed, tmp_path):
    rng, connectivity = np.random.default_rng(seed), 4 + seed % 2 * 4
    image = rng.integers(0, 3, (*rng.integers(1, 14, 2), 2))
    mask = rng.random(image.shape[:2]) < (0.6 if seed % 3 else 1)
    mask[0, 0] = True
    wardseg.build(image, method="connected", connectivity=connectivity, mask=mask).save(
        tmp_path / "a.h5"
    )
    hierarchy, islands = wardseg.load(tmp_path / "a.h5"), regions(mask - 1, connectivity)
    assert hierarchy.n_islands == islands == np.isnan(hierarchy.errors()).sum() + 1
    assert_cheapest(hierarchy, image, connectivity, range(islands, hierarchy.n_leaves + 1), 1)
    assert np.array_equal(hierarchy.slice(psnr=np.inf).image(), image * mask[..., None])
    assert np.isclose(hierarchy.forest().error, hierarchy.slice(psnr=0).error)
    if islands > 1:
        with pytest.raises(wardseg.WardsegError, match=f"{islands} islands"):
            hierarchy.slice(islands - 1)


@pytest.mark.parametrize("seed", range(4))
def test_hubs_past_their_allowance_are_nearly_cheapest(monkeypatch, seed):
    def thrifty(*args):
        merger = original(*args)
        merger.allowance = -1
        return merger

    original, rng = connected.Merger, np.random.default_rng(seed)
    monkeypatch.setattr(connected, "Merger", thrifty)
    image = rng.integers(0, 99, (70, 70, 3)) * (rng.random((70, 70, 1)) < 0.1)
    image[:, 35:] += 30
    hierarchy = wardseg.build(image, method="connected")
    assert hierarchy.n_islands == 1
    assert_cheapest(hierarchy, image, 4, range(1, hierarchy.n_leaves, 17), 1.03)


def test_saved_edited_and_viewed(photo, tmp_path):
    mask = np.indices(photo.shape[:2])[1] % 20 > 0
    built = wardseg.build(photo, method="connected", mask=mask)
    built.save(tmp_path / "a.h5")
    hierarchy = wardseg.load(tmp_path / "a.h5")
    assert np.array_equal(hierarchy.errors(), built.errors(), equal_nan=True)
    assert np.array_equal(hierarchy.slice(5000).labels, built.slice(5000).labels)
    for name in ("a.png", "a.html"):
        hierarchy.view(path=tmp_path / name)
    result = hierarchy.slice(30)
    assert regions(result.split(3).merge(3, 30).split(0).labels, 4) == 31
    for call in (result.refine, lambda: result.merge(result.labels[0, 1], result.labels[0, -1])):
        with pytest.raises(wardseg.WardsegError, match="connected"):
            call()


def test_improving_a_segmentation_and_its_hierarchy(photo, run):
    given = np.indices(photo.shape[:2])[0] // 20
    poor = scipy_hierarchy.linkage(np.random.default_rng(0).random((10, 2)))
    result = wardseg.improve(photo, given * 7 - 3, linkage=poor)
    assert np.count_nonzero(result.counts) == 10
    assert np.allclose(
        [result.error_before, result.error],
        [error_of(photo, given), error_of(photo, result.labels)],
    )
    assert result.error < result.error_before / 5
    assert scipy_hierarchy.is_monotonic(result.linkage)
    for n in range(1, 11):
        labels = (
            scipy_hierarchy.cut_tree(result.linkage, n)[:, 0][result.labels]
            if n < 10
            else result.labels
        )
        assert np.isclose(
            error_of(photo, labels), result.error + (result.linkage[: 10 - n, 2] ** 2).sum() / 2
        )
    with pytest.raises(wardseg.WardsegError, match="10 classes"):
        wardseg.improve(photo, given, linkage=poor[1:])
    np.save("l.npy", given[::4, ::4])
    assert "10 classes" in run("improve", "in.png", "l.npy", "-o", "better.png")[1]


def test_comparing_despeckling_and_unlabelled_pixels(small):
    hierarchy = wardseg.build(small, method="connected")
    assert [row["method"] for row in wardseg.compare(hierarchy, 4).rows] == ["slice", "kmeans"]
    tidy = hierarchy.slice(900).despeckle(3)
    assert regions(tidy.labels, 4) == tidy.n
    given = wardseg.build(small, mask=small[..., 0] > 30).slice(4).labels
    assert np.array_equal(np.unique(wardseg.improve(small, given).labels), [-1, 0, 1, 2, 3])
    assert wardseg.improve(small, given).n == 4
