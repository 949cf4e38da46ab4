import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from oracles import error_of
from PIL import Image

import wardseg


@pytest.mark.parametrize("tied", [False, True])
def test_splitting_the_most_divisible_class_is_the_next_slice(small, tied):
    hierarchy = wardseg.build(np.arange(64).reshape(8, 8) if tied else small)
    edited = hierarchy.slice(1)
    for n in range(1, 20):
        start, finer = hierarchy.slice(n), hierarchy.slice(n + 1)
        label = int(start.labels[finer.labels == n][0])
        assert np.isclose(start.divisibility(label), start.error - finer.error)
        edited = edited.split(label)
        assert np.array_equal(start.split(label).labels, finer.labels)
        assert np.array_equal(edited.labels, finer.labels)


@pytest.mark.parametrize("start", ["slice", "refined", "kmeans"])
def test_edits_from_any_earlier_state(small, start):
    first = wardseg.kmeans(small, 6) if start == "kmeans" else wardseg.build(small).slice(6)
    states, rng = [first.refine() if start == "refined" else first], np.random.default_rng(0)
    for _ in range(80):
        before = states[rng.integers(len(states))]
        a, b = map(int, rng.integers(before.n, size=2))
        if a != b and rng.random() < 0.45:
            after, expected = before.merge(a, b), before.labels.copy()
            expected[expected == max(a, b)] = min(a, b)
            expected[expected == before.n - 1] = max(a, b)
            assert np.array_equal(after.labels, expected)
            assert np.isclose(after.split(min(a, b)).error, before.error)
        else:
            after = before.split(a)
            assert np.array_equal(
                np.where(after.labels == before.n, a, after.labels), before.labels
            )
            assert after.counts[a] >= after.counts[-1] > 0
            assert np.isclose(before.error - after.error, before.divisibility(a))
        assert np.isclose(after.error, error_of(small, after.labels))
        states.append(after)
    assert np.array_equal(pickle.loads(pickle.dumps(after)).split(0).labels, after.split(0).labels)


def test_impossible_edits():
    result = wardseg.build(np.array([[0, 0, 9, 10]])).slice(2)
    for call in (
        lambda: result.split(0),
        lambda: result.split(2),
        lambda: result.merge(1, 1),
        lambda: result.mask([True]),
    ):
        with pytest.raises(wardseg.WardsegError):
            call()
    assert result.split(1).n == 3


def test_saved_edits_replay(run, small):
    run("build", "in.png", "-o", "a.h5")
    result = wardseg.build(small).slice(5).split(2).merge(0, 4).refine().split(1)
    result.save_edits("e.json")
    for source in ("a.h5", "in.png"):
        assert run("slice", source, "--edits", "e.json", "-o", "out.png")[0] == 0
        assert np.array_equal(Image.open("out.png").convert("RGB"), result.image())
    assert (
        "another hierarchy"
        in run("slice", "in.png", "--no-tune", "--edits", "e.json", "-o", "b.png")[2]
    )
    record = json.loads(Path("e.json").read_text())
    for change in (
        {"steps": [["save", "x.png"]]},
        {"steps": [["split", 99]]},
        {"n": "5"},
        {"version": 2},
        {"result": 1},
    ):
        Path("e.json").write_text(json.dumps(record | change))
        assert run("slice", "a.h5", "--edits", "e.json", "-o", "b.png")[0] == 1
    assert not Path("b.png").exists()


def test_suggestions_find_the_true_number():
    rng = np.random.default_rng(0)
    image = rng.uniform(0, 255, (11, 3))[rng.integers(11, size=(60, 60))] + rng.normal(
        size=(60, 60, 3)
    )
    assert 11 in wardseg.build(image).info()["suggested"]
    assert wardseg.build(np.zeros((2, 2))).suggestions() == []
