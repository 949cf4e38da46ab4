import csv
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from oracles import error_of
from PIL import Image
from skimage import color, filters
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import wardseg


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_kmeans_is_as_good_as_scikit_learns(small, init):
    pixels, ratios = small.reshape(-1, 3) * 1.0, []
    for n in (2, 8, 30):
        ours = [wardseg.kmeans(small, n, init=init, seed=seed).error for seed in range(60)]
        theirs = [
            KMeans(n, init=init, n_init=1, random_state=s).fit(pixels).inertia_ for s in range(60)
        ]
        ratios.append(np.mean(ours) / np.mean(theirs))
    assert np.mean(ratios) == pytest.approx(1, abs=0.01 if init == "k-means++" else 0.03)


@pytest.mark.parametrize(("metric", "power"), [("l2", 2), ("l1", 1)])
@pytest.mark.parametrize("channels", [1, 3, 7])
def test_kmeans_ends_with_each_pixel_at_its_nearest_mean(metric, power, channels):
    image = np.random.default_rng(0).normal(size=(110, 110, channels)) ** 3
    result = wardseg.kmeans(image, 40, metric=metric, tol=0, max_iter=2000)
    distances = (np.abs(image[:, :, None] - result.palette) ** power).sum(axis=3)
    own = np.take_along_axis(distances, result.labels[..., None], 2)[..., 0]
    assert np.all(own <= distances.min(axis=2) + 1e-4)


def test_kmeans_settings(photo):
    first = wardseg.kmeans(photo, 12, workers=1)
    assert np.array_equal(first.labels, wardseg.kmeans(photo, 12, workers=3).labels)
    assert not np.array_equal(first.labels, wardseg.kmeans(photo, 12, seed=1).labels)
    assert wardseg.kmeans(photo, 12, attempts=6).error <= first.error
    assert wardseg.kmeans(photo, 12, max_iter=1).error > first.error
    assert wardseg.kmeans(photo, 12, max_iter=1).refine().error < 1.001 * first.error
    for bad in ({"init": "x"}, {"metric": "x"}, {"attempts": 0}, {"tol": -1}):
        with pytest.raises(ValueError, match=next(iter(bad))):
            wardseg.kmeans(photo, 2, **bad)


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("n", [1, 3, 15, 16, 99])
def test_kmeans_leaves_no_class_empty(init, n):
    image = np.indices((4, 4)).transpose(1, 2, 0)
    result = wardseg.kmeans(image, n, init=init, channel_weights=[1, 0])
    assert np.count_nonzero(result.counts) == result.n == min(n, 16)


def test_otsu(photo):
    grey = np.asarray(Image.fromarray(photo).convert("L"))
    assert np.array_equal(wardseg.otsu(grey).labels, grey > filters.threshold_otsu(grey))
    assert np.mean(wardseg.otsu(photo).labels == wardseg.otsu(grey).labels) > 0.999
    assert wardseg.otsu(np.zeros((3, 3))).n == 1


def test_every_rival_is_scored_alike(small):
    rivals = ["exact", "kmeans-l1", "otsu", "sklearn", "opencv", "libimagequant"]
    stripes, mask = np.indices(small.shape[:2])[0] % 4, small[..., 0] > 15
    found = wardseg.compare(
        small, [4, 8], against=rivals, labels={"mine": stripes}, mask=mask, seeds=3
    )
    rows = {(row["method"], row["n"]): row for row in found.rows}
    assert len(rows) == 2 * 9 + 1
    result, mine = wardseg.build(small, mask=mask).slice(4), rows["mine", 4]
    assert np.isclose(mine["error"], error_of(small, np.where(mask, stripes, -1)))
    assert np.isclose(mine["agreement"], adjusted_rand_score(stripes[mask], result.labels[mask]))
    gaps = color.deltaE_cie76(
        color.rgb2lab(small), color.rgb2lab(result.palette[result.labels] / 255)
    )[mask]
    measured = [rows["slice", 4][key] for key in ("error", "psnr", "delta_e_mean", "delta_e_max")]
    assert np.allclose(measured, [result.error, result.psnr, gaps.mean(), gaps.max()], rtol=1e-3)
    runs = [wardseg.kmeans(small, 8, seed=seed, mask=mask).error for seed in range(3)]
    spread = [rows["kmeans", 8][key] for key in ("error", "error_mean", "error_worst")]
    assert np.allclose(spread, [min(runs), np.mean(runs), max(runs)])
    assert np.isclose(rows["otsu", 8]["error"], wardseg.otsu(small, 8, mask=mask).error)
    for name in set(rivals) - {"otsu"}:
        assert 0.99 < rows[name, 8]["error"] / rows["refined", 8]["error"] < 1.5
    assert rows["kmeans", 8]["error"] < rows["slice", 8]["error"]
    assert "Against the slice, kmeans wins at" in str(found)


def test_rivals_get_the_space_and_weights(small):
    options = {"space": "lab", "balance": 0.5}
    rows = wardseg.compare(small, 5, against="sklearn", **options).rows
    assert all(0.9 < row["error"] / rows[0]["error"] < 1.05 for row in rows)
    saved = wardseg.compare(wardseg.build(small, **options), 5).rows
    assert np.allclose([row["error"] for row in saved[:2]], [row["error"] for row in rows[:2]])
    for name in ("opencv", "libimagequant"):
        with pytest.raises(wardseg.WardsegError, match="weights"):
            wardseg.compare(small, 5, against=name, **options)


def test_a_missing_rival_says_what_to_install(small, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(wardseg.WardsegError, match="pip install opencv"):
        wardseg.compare(small, 2, against="opencv")


def test_reports_keep_names_as_text(run, small):
    name = "=<script>$x^$.png"
    Image.fromarray(small).quantize(4).save(name)
    for suffix in ("csv", "json", "html", "png"):
        status, output, _ = run(
            "compare", "in.png", "-n", "2,4", "--labels", name, "-o", f"r.{suffix}"
        )
        assert status == 0
    assert name in output
    assert list(csv.DictReader(Path("r.csv").read_text().splitlines()))[-1]["method"] == f"'{name}"
    assert json.loads(Path("r.json").read_text())["rows"][-1]["method"] == name
    assert "<script" not in Path("r.html").read_text()
    assert Image.open("r.png").width > 500


@pytest.mark.parametrize("image", [np.zeros((1, 1)), np.arange(60).reshape(3, 4, 5) - 7])
def test_comparing_odd_images(image, tmp_path):
    found = wardseg.compare(image, [1, 2, 99])
    found.save(tmp_path / "r.html")
    assert found.rows[-1]["error"] == 0


def test_options_on_the_command_line(run, small):
    words = (
        "palette in.png -n 5 --refine --space lab --channel-weights 0,1,1 --balance .5 --no-tune"
    )
    built = wardseg.build(small, space="lab", channel_weights=[0, 1, 1], balance=0.5, tune=False)
    assert json.loads(run(*words.split(), "--json")[1]) == built.slice(5).refine().table()


@pytest.mark.parametrize("superpixels", ["color", "grid"])
def test_agreement_with_kmeans_is_scikit_learns(small, superpixels):
    mask = small[..., 0] > 30
    row = wardseg.compare(small, [5], seeds=1, mask=mask, superpixels=superpixels).rows[-1]
    ours = wardseg.build(small, mask=mask, superpixels=superpixels).slice(5).labels[mask]
    theirs = wardseg.kmeans(small, 5, mask=mask).labels[mask]
    assert np.isclose(row["agreement"], adjusted_rand_score(ours, theirs))
