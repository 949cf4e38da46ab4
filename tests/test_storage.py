import pickle

import h5py
import numpy as np
import pytest

import wardseg
from wardseg.storage import layout, saving


@pytest.fixture(autouse=True)
def _small_tiles(monkeypatch):
    monkeypatch.setattr(layout, "TILE_SIDE", 32)


def assert_same(loaded, built):
    assert loaded.info() == built.info()
    for n in (1, 5, 1024, 1025, 3000, built.n_leaves):
        assert np.array_equal(loaded.slice(n).labels, built.slice(n).labels)
        assert loaded.slice(n).image().tobytes() == built.slice(n).image().tobytes()
    assert np.array_equal(loaded.errors(), built.errors())


@pytest.mark.parametrize("options", [{}, {"method": "exact"}, {"superpixels": "grid"}])
def test_round_trip(photo, tmp_path, options):
    built = wardseg.build(photo, mask=photo[..., 0] > 20, **options)
    built.save(tmp_path / "a.h5")
    wardseg.load(tmp_path / "a.h5").save(tmp_path / "a.h5")
    assert_same(wardseg.load(tmp_path / "a.h5"), built)
    assert_same(pickle.loads(pickle.dumps(wardseg.load(tmp_path / "a.h5"))), built)


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000, 2), (3000, 1, 1), (20, 30, 9)])
@pytest.mark.parametrize("dtype", ["?", "i2", "u8", "f2", "f8"])
def test_round_trip_of_any_array(tmp_path, shape, dtype):
    image = np.random.default_rng(0).integers(0, 99, shape).astype(dtype)
    built = wardseg.build(image, alpha=shape[-1] == 9)
    built.save(tmp_path / "a.h5")
    assert_same(wardseg.load(tmp_path / "a.h5"), built)


def test_plain_h5py_reads_the_image_and_a_slice(hierarchy, photo, tmp_path):
    hierarchy.save(tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        index, starts = file["images/0/index"][:], file["levels/start"][:16]
        assert np.array_equal(file["leaves/values"][:].T[index], photo)
    labels = np.argsort(starts)[np.searchsorted(np.sort(starts), index, "right") - 1]
    assert np.array_equal(labels, hierarchy.slice(16).labels)


def test_a_large_index_stays_on_disk(hierarchy, tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "HELD_PIXELS", 100)
    hierarchy.save(tmp_path / "a.h5")
    expected, rng = hierarchy.slice(9).image(), np.random.default_rng(0)
    with wardseg.load(tmp_path / "a.h5") as loaded:
        for _ in range(60):
            window = [slice(*rng.integers(-200, 200, 2), rng.choice([1, 3, 70, -2])) for _ in "yx"]
            assert np.array_equal(loaded.slice(9).window(*window), expected[tuple(window)])
    assert np.array_equal(loaded.slice(9).palette, hierarchy.slice(9).palette)
    with pytest.raises(wardseg.WardsegError, match="closed"):
        loaded.slice(9).image()


def test_an_interrupted_save_keeps_the_earlier_file(hierarchy, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    (tmp_path / "a.h5").write_text("earlier")
    monkeypatch.setattr(saving.Store, "write", interrupt)
    with pytest.raises(KeyboardInterrupt):
        hierarchy.save(tmp_path / "a.h5")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
