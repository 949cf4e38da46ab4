import pickle

import numpy as np
import pytest
from oracles import assert_in_order

import wardseg
from wardseg import Forest


def state(forest):
    roots = np.flatnonzero(forest.parent == np.arange(len(forest)))
    clusters = [(forest.size(r), forest.divisibility(r), *forest.mean(r)) for r in roots]
    return (
        forest.parent.tolist(),
        forest.cycle.tolist(),
        forest.last.tolist(),
        clusters,
        forest.error,
    )


def link_at_random(forest, rng, reorder=False):
    roots = list(range(len(forest)))
    while len(roots) > 1:
        a, b = (roots.pop(rng.integers(len(roots))) for _ in range(2))
        roots.append(forest.link(a, b, reorder=reorder))
        yield roots[-1]


def test_the_three_arrays():
    forest = Forest([0, 1, 5, 9, 20])
    assert [forest.link(*pair) for pair in [(1, 0), (2, 3), (0, 2), (4, 0)]] == [0, 2, 0, 0]
    assert forest.parent.tolist() == [0, 0, 0, 2, 0]
    assert forest.cycle.tolist() == [0, 2, 4, 3, 1]
    assert forest.last.tolist() == [4, -1, 3, -1, -1]
    assert [forest.cut(0) for _ in range(3)] == [4, 2, 1]


@pytest.mark.parametrize("seed", range(10))
def test_cuts_undo_links_exactly(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.normal(size=(30, 4)), 10 ** rng.uniform(-6, 6, 30)
    forest = Forest(values, weights)
    states, roots = [state(forest)], []
    for root in link_at_random(forest, rng):
        members = forest.members(root)
        assert members.tolist() == [k for k in range(30) if forest.find(k) == root]
        assert np.allclose(forest.mean(root), np.average(values[members], 0, weights[members]))
        assert np.isclose(forest.size(root), weights[members].sum())
        states.append(state(forest))
        roots.append(root)
    assert np.isclose(forest.error, weights @ ((values - forest.mean(0)) ** 2).sum(axis=1))
    assert state(pickle.loads(pickle.dumps(forest))) == states.pop()
    for root in reversed(roots):
        forest.cut(root)
        assert state(forest) == states.pop()


@pytest.mark.parametrize("patience", [None, 0, 3])
@pytest.mark.parametrize("seed", range(10))
def test_reordering_links_keep_order(seed, patience):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 6, (120, 2)) if seed % 2 else rng.normal(size=(120, 3))
    forest = Forest(values)
    if patience is not None:  # forces the hand-over to Ward
        forest._patience = patience
    assert list(link_at_random(forest, rng, reorder=True))[-1] == 0
    assert np.isclose(forest.error, ((values - values.mean(axis=0)) ** 2).sum())
    assert_in_order(forest, 0)
    assert state(forest) == state(Forest(values))


def test_misuse_raises():
    forest = Forest([[0.0], [1.0], [2.0]])
    forest.link(0, 1)
    for call in (forest.cut, forest.size, forest.mean, forest.members, forest.divisibility):
        with pytest.raises(ValueError, match="not a root"):
            call(1)
        for node in (-1, 3, 2**70):
            with pytest.raises(IndexError):
                call(node)
    with pytest.raises(ValueError, match="not a root"):
        forest.link(2, 1)
    with pytest.raises(ValueError, match="itself"):
        forest.link(2, 2)
    with pytest.raises(ValueError, match="single"):
        forest.cut(2)
    with pytest.raises(TypeError):
        forest.find(1.0)
    with pytest.raises(ValueError, match="read-only"):
        forest.parent[0] = 2
    with pytest.raises(ValueError, match="WRITEABLE"):
        forest.last.flags.writeable = True
    with pytest.raises(TypeError):
        Forest.__new__(Forest).find(0)


@pytest.mark.parametrize(
    ("values", "weights"),
    [([], None), ([np.nan], None), ([1e200, 0], None), ([1, 2], [1]), ([1, 2], [1, 0])],
)
def test_bad_points_are_refused(values, weights):
    for make in (Forest, wardseg.linkage):
        with pytest.raises(ValueError, match="must"):
            make(values, weights)


def test_a_hierarchy_spelt_out_by_pixel(small):
    mask = np.indices(small.shape[:2]).sum(axis=0) % 5 > 0
    hierarchy = wardseg.build(small, mask=mask)
    forest, roots = hierarchy.forest(), [0]
    assert len(forest) == forest.size(0) == mask.sum()
    for n in range(2, 12):
        roots.append(forest.cut(max(roots, key=forest.divisibility)))
        assert np.isclose(forest.error, hierarchy.slice(n).error)
    labels = hierarchy.slice(11).labels[mask]
    for root in roots:
        assert np.array_equal(forest.members(root), np.flatnonzero(labels == labels[root]))
    assert_in_order(hierarchy.forest(), 0)
