"""One hierarchy for many images, and its classes on new ones."""

import csv
import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import pyvips
import tifffile
from oracles import class_means
from PIL import Image, ImageCms
from scipy.spatial.distance import cdist

import wardseg
from wardseg.piecewise import tally


@pytest.fixture
def parts(photo):
    return [photo[:60, :100], photo[60:, 30:], photo[100:101]]


@pytest.fixture
def folder(parts, tmp_path):
    (tmp_path / "in").mkdir()
    for name, part in zip(("=a.png", "b.png", "b.tif"), parts, strict=True):
        Image.fromarray(part).save(tmp_path / "in" / name)
    return tmp_path / "in"


def in_a_row(images):
    return np.concatenate([image.reshape(1, -1, *image.shape[2:]) for image in images], axis=1)


@pytest.mark.parametrize("options", [{}, {"space": "oklab", "balance": 0.3}, {"method": "exact"}])
def test_a_collection_is_its_pixels_in_one_image(parts, options, tmp_path):
    together, whole = wardseg.build(parts, **options), wardseg.build(in_a_row(parts), **options)
    together.save(tmp_path / "a.h5")
    for hierarchy in (
        together,
        wardseg.load(tmp_path / "a.h5"),
        pickle.loads(pickle.dumps(together)),
    ):
        assert hierarchy.sources == ["image-0", "image-1", "image-2"]
        assert np.array_equal(hierarchy.errors(), whole.errors())
        assert np.array_equal(hierarchy.slice(9).counts, whole.slice(9).counts)
        assert np.array_equal(
            in_a_row([one.slice(9).labels for one in hierarchy]), whole.slice(9).labels
        )
        refined = hierarchy.slice(9).refine()
        assert np.array_equal(
            in_a_row([one.labels for one in refined]), whole.slice(9).refine().labels
        )
        assert np.array_equal(hierarchy[-2].slice(10**6).image(), parts[1])


def test_a_member_counts_its_own_pixels(parts, tmp_path):
    hierarchy = wardseg.build(parts)
    one = hierarchy["image-2"].slice(30)
    assert np.array_equal(one.counts, np.bincount(one.labels.ravel(), minlength=30))
    assert 0 in one.counts
    assert sum(row["share"] for row in one.table()) == pytest.approx(1)
    assert one.rmse == pytest.approx(np.sqrt(np.mean((one.palette[one.labels] - parts[2]) ** 2)))
    fewest = hierarchy[2].slice(psnr=30)
    assert fewest.psnr >= 30 > hierarchy[2].slice(fewest.n - 1).psnr
    tidy = hierarchy[0].slice(30).despeckle(20)
    assert np.array_equal(tidy.palette, one.palette)
    assert np.mean(tidy.labels == hierarchy[0].slice(30).labels) > 0.5
    assert wardseg.detect(hierarchy[0], n=4, labels=range(4)).share == 1
    hierarchy[2].view(30, path=tmp_path / "a.png")
    hierarchy[2].view(30, path=tmp_path / "a.html")
    for action in (lambda: hierarchy.shape, hierarchy.slice(2).image, hierarchy[0].forest):
        with pytest.raises(wardseg.WardsegError, match="collection"):
            action()


def test_commands_on_a_folder(folder, parts, run):
    (folder / "notes.txt").write_text("not an image")
    (folder / "._b.png").write_text("a Mac's")
    status, _, messages = run("build", folder, "-o", "all.h5")
    assert (status, messages.count("\n"), "notes.txt" in messages) == (0, 1, True)
    expected = wardseg.build(parts).slice(5)
    assert run("slice", "all.h5", "-n", "5,2", "--labels", "-o", "out")[0] == 0
    for name, one in zip(("=a", "b", "b_2"), expected, strict=True):
        assert np.array_equal(Image.open(f"out/{name}-5.png"), one.labels)
    assert run("slice", "all.h5", "-n", 5, "--image", "b.png", "-o", "b.npy")[0] == 0
    assert np.array_equal(np.load("b.npy"), expected[1].image())
    assert (
        run("slice", "all.h5", "-n", 2, "--masks", "--despeckle", 3, "-o", "m/{label}/{name}.png")[
            0
        ]
        == 0
    )
    assert (len(list(Path("m").iterdir())), len(list(Path("m").glob("*/*")))) == (2, 6)
    assert run("areas", "all.h5", "-n", 5, "-o", "areas.csv")[0] == 0
    rows = list(csv.DictReader(Path("areas.csv").read_text().splitlines()))
    assert [row["image"] for row in rows[::5]] == ["'=a.png", "b.png", "b.tif"]
    counts = [np.bincount(one.labels.ravel(), minlength=5) for one in expected]
    assert [int(row["count"]) for row in rows] == np.ravel(counts).tolist()
    assert [float(row["share"]) for row in rows[:5]] == pytest.approx(counts[0] / 6000)
    assert "3 images" in run("info", "all.h5")[1]
    assert "name a folder" in run("slice", "all.h5", "-n", 2, "-o", "one.png")[2]
    assert "original" in run("slice", "all.h5", "-n", 2, "-o", folder / "{name}.png")[2]
    assert "--image" in run("view", "all.h5", "-o", "v.png")[2]
    assert np.array_equal(Image.open(folder / "b.png"), parts[1])


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("name", ["c.png", "c.jpg", "c.tif"])
def test_an_unreadable_file_is_named(folder, photo, parts, name):
    Image.fromarray(255 - photo).save(path := folder / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(wardseg.WardsegError, match=f"{name}.*skip"):
        wardseg.build(folder)
    with pytest.warns(wardseg.WardsegWarning, match=name):
        hierarchy = wardseg.build(folder, skip_unreadable=True)
    assert np.array_equal(hierarchy.errors(), wardseg.build(parts).errors())
    (skipped,) = hierarchy.info()["skipped"]
    assert skipped["source"] == name
    assert str(folder) not in skipped["reason"]


def test_masks_for_each(folder, parts, tmp_path):
    masks = [part[..., 0] > level for part, level in zip(parts, (99, 255, 0), strict=True)]
    (folder / "b.tif").rename(folder / "c?.tif")
    for name, mask in zip(("=a", "b", "c?"), masks, strict=True):
        Image.fromarray(mask).save(tmp_path / f"{name}-mask.png")
    for given in (masks, tmp_path / "{name}-mask.png"):
        result = wardseg.build(folder, mask=given).slice(3)
        assert all(np.array_equal(a.labels >= 0, m) for a, m in zip(result, masks, strict=True))
        assert [row["share"] for row in result.areas()[3:6]] == [0, 0, 0]
        assert result[1].despeckle(3).labels.max() == -1


def test_originals_are_never_replaced(folder, small, run):
    Path("masks").mkdir()
    for name in ("in.png", "masks/in.png"):
        Image.fromarray(small[..., 0] > 99).save(name)
    (folder / "broken.png").write_text("cut off")
    assert run("build", folder, "--skip-unreadable", "-o", "all.h5")[0] == 0
    Image.fromarray(small).save(folder / "b.png")
    Image.fromarray(small).save("b.png")
    before = {path: path.read_bytes() for path in Path().rglob("*.png")}
    for line in [
        "slice all.h5 -n 2 --image b.tif -o in/b.png",
        "slice all.h5 -n 2 --image b.tif --despeckle 2 -o in/broken.png",
        "apply all.h5 b.png -n 2 -o in/{name}.png",
        "palette all.h5 -n 2 -o in/b.png",
        "view all.h5 --image 0 -o in/b.png",
        "slice in.png -n 2 --mask masks/{name}.png -o masks/in.png",
    ]:
        status, _, message = run(*line.split())
        assert status == 1
        assert "an original" in message or "an input" in message
    assert before == {path: path.read_bytes() for path in Path().rglob("*.png")}
    assert run("slice", "all.h5", "-n", 2, "--image", "b.tif", "-o", "masks")[0] == 0
    assert Path("masks/b_2-2.png").exists()


def test_depths_and_greys_are_brought_to_one(small):
    rgba = Image.fromarray(np.dstack([small, small[..., 0]]))
    with pytest.warns(wardseg.WardsegWarning, match="image-0, image-2, image-3"):
        hierarchy = wardseg.build([small, small * np.uint16(257), small[..., 1], rgba])
    last = hierarchy.slice(10**6)
    assert np.array_equal(last[0].labels, last[1].labels)
    assert np.array_equal(last[2].image(), small[..., [1, 1, 1]] * np.uint16(257))
    assert np.array_equal(last[3].image()[..., 3], small[..., 0] * np.uint16(257))


def test_profiles_are_brought_to_one(small, tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(small).save(tmp_path / "srgb.png", icc_profile=srgb)
    plain = pyvips.Image.new_from_array(small, interpretation="srgb")
    plain.icc_transform("p3", input_profile="srgb").write_to_file(str(tmp_path / "p3.png"))
    assert np.abs(np.asarray(Image.open(tmp_path / "p3.png"), int) - small).max() > 10
    assert not wardseg.build([tmp_path / "srgb.png", small]).info()["notes"]
    with pytest.warns(wardseg.WardsegWarning, match=r"p3\.png"):
        last = wardseg.build([tmp_path / "p3.png", small]).slice(10**6)
    assert np.abs(last[0].image().astype(int) - small).mean() < 0.6
    wide = wardseg.build(tmp_path / "p3.png").slice(6)
    assert np.mean(wide.apply(small).labels == wide.labels) > 0.99


@pytest.mark.parametrize("other", [np.ones((4, 4, 3), "f4"), np.ones((4, 4, 5), "u1"), "nodata"])
def test_measurements_are_never_converted(small, other, tmp_path):
    tags = [(42113, 2, 2, b"0", True)] * isinstance(other, str)
    other = np.ones((4, 4, 3), "u2") if tags else other
    layout = {"photometric": "minisblack", "planarconfig": "contig", "extratags": tags}
    tifffile.imwrite(tmp_path / "odd.tif", other, **layout)
    with pytest.raises(wardseg.WardsegError, match=r"odd\.tif.*image-0"):
        wardseg.build([small, tmp_path / "odd.tif"])
    with pytest.raises(wardseg.WardsegError, match=r"odd\.tif"):
        wardseg.build(small).slice(2).apply(tmp_path / "odd.tif")


def test_memory_follows_the_colours_and_not_the_images(photo, monkeypatch):
    def peak(count):
        tracemalloc.start()
        wardseg.build([photo] * count, workers=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    monkeypatch.setattr(tally, "WAITING_BYTES", 10**5)
    assert peak(150) < 1.2 * peak(10)


@pytest.mark.parametrize("bands", [1, 3, 20])
def test_apply_takes_the_nearest_known_colour(photo, bands):
    mixed = photo @ np.random.default_rng(0).random((3, bands))
    known, new = mixed[::5, ::5], mixed[2::7, 1::7]
    result = wardseg.build(known).slice(12)
    assert np.array_equal(result.apply(known[::-1]).labels, result.labels[::-1])
    gaps = cdist(new.reshape(-1, bands), known.reshape(-1, bands))
    applied = result.apply(new, far=3)
    assert np.array_equal(applied.labels.ravel(), result.labels.ravel()[gaps.argmin(axis=1)])
    assert applied.far_share == np.mean(gaps.min(axis=1) > 3)
    assert np.array_equal(applied.palette, result.palette)
    assert applied.error == pytest.approx(((new - result.palette[applied.labels]) ** 2).sum())
    with pytest.raises(wardseg.WardsegError, match="another image"):
        applied.split(0)


def test_apply_reports_a_foreign_colour(photo):
    result, new = wardseg.build(photo[::2]).slice(8), photo[1::2].copy()
    assert result.apply(new).far_share < 0.01
    new[:20] = 0, 255, 0
    assert result.apply(new).far_share == pytest.approx(0.2, abs=0.01)
    assert result.apply(new[:1, :1]).counts.shape == (8,)


def test_apply_goes_by_means_where_a_colour_has_several_classes(small):
    result = wardseg.build(small, method="connected").slice(6)
    nearest = cdist(small.reshape(-1, 3), class_means(small, result.labels)).argmin(axis=1)
    assert np.array_equal(result.apply(small).labels.ravel(), nearest)


def test_the_apply_command(run, folder, parts, small):
    status, text, _ = run(
        "apply", "in.png", folder, "-n", 4, "--labels", "-o", "out", "--areas", "a.json", "--json"
    )
    expected = wardseg.build(small).slice(4).apply(parts[1])
    assert status == 0
    assert json.loads(text)[1]["far_share"] == expected.far_share
    assert np.array_equal(Image.open("out/b-4.png"), expected.labels)
    assert [
        row["count"] for row in json.loads(Path("a.json").read_text())[4:8]
    ] == expected.counts.tolist()
    assert (
        "is an original"
        in run("apply", "in.png", folder / "b.png", "-n", 4, "-o", folder / "{name}.png")[2]
    )


def test_a_lone_original_is_never_replaced(run, small):
    assert run("build", "in.png", "-o", "in.h5")[0] == 0
    before = Path("in.png").read_bytes()
    Path("moved").mkdir()
    Path("moved/in.png").write_bytes(before)
    for target in ("in.png", "moved/in.png"):
        for words in ("slice -n 2", "palette -n 2", "compare", "view", "detect --hue red"):
            status, _, message = run(*words.split(), "in.h5", "-o", target)
            assert (status, "an original" in message) == (1, True)
        assert Path(target).read_bytes() == before
    wardseg.load("in.h5").slice(2).save("in.png")  # in Python, a name that is spelt out counts
    assert Path("in.png").read_bytes() != before


def test_outputs_of_an_originals_name_and_size_can_be_replaced(run, small):
    Path("arrays").mkdir()
    np.save("arrays/a.npy", small)
    for _ in range(2):
        assert run("slice", "arrays", "-n", 4, "-o", "out/{name}.npy")[0] == 0


def test_own_pictures_are_not_specimens(run, small):
    Path("all").mkdir()
    Image.fromarray(small).save("all/a.png")
    Image.fromarray(np.tile(small[::-1], (30, 30, 1))).save("all/b.tif")
    _, expected, _ = run("areas", "all", "-n", 4)
    for line in [
        "slice all -n 4 -o all/",
        "slice all -n 4 -o all/",
        "slice all -n 4 --labels -o all/{name}-labels.tif",
        "palette all -n 4 -o all/palette.png",
        "view in.png -o all/view.png",
        "compare in.png -n 2 --seeds 1 -o all/report.png",
        "slice all -n 4 -o painted/",
    ]:
        assert run(*line.split())[0] == 0
    _, text, message = run("areas", "all", "-n", 4)
    assert text == expected
    assert "own pictures" in message
    assert wardseg.build("painted").n_leaves == 4


def test_numbered_specimens_are_chosen_by_name(run, small):
    Path("all").mkdir()
    for name in ("001", "002", "moth"):
        Image.fromarray(small).save(f"all/{name}.png")
    assert "001.png" in run("areas", "all", "-n", 2, "--image", "001")[1]
    assert "no image is called" in run("areas", "all", "-n", 2, "--image", "1")[2]


def test_a_blank_cut_out_counts_nothing(run, small):
    Path("all").mkdir()
    Image.fromarray(small).save("all/a.png")
    Image.new("RGBA", (9, 7)).save("all/blank.png")
    classes = wardseg.build("all").slice(30)
    assert classes[0].despeckle(300).n == 30
    assert not wardseg.detect(classes[1], cluster="hue").objects
    assert classes.apply("all/blank.png").labels.max() == -1
    assert run("apply", "all", "all", "-n", 30, "--areas", "a.json", "-o", "out/")[0] == 0
    counts = [row["count"] for row in json.loads(Path("a.json").read_text())]
    assert counts == [*classes.counts, *[0] * 30]


def test_despeckled_members_report_their_own_psnr(run, folder):
    _, text, _ = run("slice", folder, "-n", 9, "--despeckle", 50, "-o", "out/", "--json")
    expected = [one.despeckle(50).psnr for one in wardseg.build(folder).slice(9)]
    assert [record["psnr"] for record in json.loads(text)] == expected
