"""The explorer's state and frames, without a screen."""

import time

import numpy as np
import pytest
from PIL import Image

import wardseg
from wardseg.storage import layout
from wardseg.viewer import frames as frames_module
from wardseg.viewer.frames import Frames, Viewport
from wardseg.viewer.outline import Outline
from wardseg.viewer.state import EXPORTS, MODES, Explorer
from wardseg.viewer.window import offscreen


def finish(explorer):
    while not explorer.poll():
        time.sleep(0.005)


def true_size(explorer):
    frames = Frames(explorer)
    frames.view = Viewport(frames.view.image, frames.view.image)
    return frames


def test_frames_are_the_pixels(photo):
    mask = photo[..., 0] > 20
    explorer = Explorer(wardseg.build(photo, mask=mask), 9)
    frames, result = true_size(explorer), explorer.current
    plain = frames.frame(result)[..., :3]
    assert np.array_equal(plain[mask], result.image()[mask])
    assert set(plain[~mask].ravel()) == {153, 204}
    explorer.select(frames.label_at(90.5, 70.5))
    assert explorer.selected == [result.labels[70, 90]]
    unchanged = (frames.frame(result)[..., :3] == plain).all(axis=2)
    assert np.array_equal(unchanged[mask], result.mask(explorer.selected)[mask])
    explorer.select(None)
    explorer.flip("original")
    assert np.array_equal(frames.frame(result)[mask, :3], photo[mask])


@pytest.mark.parametrize("on_disk", [False, True])
def test_zooming_to_true_pixels(hierarchy, tmp_path, monkeypatch, on_disk):
    if on_disk:
        monkeypatch.setattr(layout, "HELD_PIXELS", 0)
        monkeypatch.setattr(frames_module, "WHOLE_PIXELS", 0)
    hierarchy.save(tmp_path / "a.h5")
    with wardseg.load(tmp_path / "a.h5") as loaded:
        explorer = Explorer(loaded, 50)
        frames = true_size(explorer)
        frames.view = frames.view.zoomed(4, 40, 60).panned(8, -4)
        expected = explorer.current.image()[46:96, 28:71].repeat(4, 0).repeat(4, 1)
        assert np.array_equal(frames.frame(explorer.current)[..., :3], expected[:, :171])
        assert frames.view.zoomed(0.01, 5, 5).centre is None


def test_history(hierarchy):
    explorer = Explorer(hierarchy, 4)
    explorer.set_n(5)
    explorer.select(1)
    explorer.split()
    explorer.select(0)
    explorer.select(3, add=True)
    explorer.merge()
    explorer.set_n(20)
    explorer.set_n(10**9)
    assert explorer.current.n == hierarchy.n_leaves
    explorer.undo()
    assert np.array_equal(explorer.current.labels, hierarchy.slice(5).split(1).merge(0, 3).labels)
    for step in (explorer.undo, explorer.undo, explorer.undo, explorer.redo):
        explorer.attempt(step)
    assert np.array_equal(explorer.current.labels, hierarchy.slice(5).split(1).labels)
    explorer.set_n(6)
    assert np.array_equal(explorer.current.labels, hierarchy.slice(6).labels)


def test_background_work_and_exports(hierarchy, photo, tmp_path):
    explorer = Explorer(hierarchy, 7)
    for start in (explorer.refine, explorer.toggle_kmeans):
        start()
        finish(explorer)
    assert explorer.current.error == hierarchy.slice(7).refine().error
    assert np.isclose(explorer.rival.error, wardseg.kmeans(photo, 7).error, rtol=0.2)
    explorer.select(2)
    for what in (*EXPORTS, "picture"):
        explorer.export(what, tmp_path)
        finish(explorer)
    assert len(list(tmp_path.iterdir())) == 6
    assert np.array_equal(Image.open(tmp_path / "image-7-mask.png"), 255 * explorer.current.mask(2))
    assert np.array_equal(
        hierarchy.replay(tmp_path / "image-7-edits.json").labels, explorer.current.labels
    )
    explorer.refine()
    explorer.set_n(3)  # the user has moved on
    finish(explorer)
    assert (explorer.current.n, explorer.rival) == (3, None)


@pytest.mark.parametrize("n", [1, 5, 300])
def test_the_outline_has_every_class_once(hierarchy, n):
    for result in (hierarchy.slice(n), hierarchy.slice(n).split(0)):
        outline = Outline(result, result._leaves.display)
        assert [
            outline.label_at(np.mean(outline.span(label))) for label in range(result.n)
        ] == list(range(result.n))
        assert len(outline.branches) == 2 * min(result.n, 24) - 1


def test_deep_images_are_stretched(photo):
    bands = np.dstack([photo, photo[..., ::-1]]) * np.uint16(3) + 1000
    explorer = Explorer(wardseg.build(bands), bands=[5, 4, 3])
    explorer.flip("original")
    assert (
        np.abs(true_size(explorer).frame(explorer.current)[..., :3] - photo.astype(int)).mean() < 8
    )
    with pytest.raises(wardseg.WardsegError, match="0 to 5"):
        explorer.set_bands([6])


@pytest.mark.parametrize(
    "image", [np.zeros((1, 1)), np.eye(3, dtype=bool), np.arange(900.0).reshape(1, 100, 9)]
)
def test_odd_images_draw_in_every_mode(image, tmp_path):
    hierarchy = wardseg.build(image)
    hierarchy.view(path=tmp_path / "a.html")
    screen = offscreen(Explorer(hierarchy))
    screen.explorer.select(0)
    for mode in MODES:
        screen.explorer.flip(mode)
        screen.refresh()
        assert np.asarray(screen.figure.canvas.buffer_rgba())[400, 20:900, :3].any()


def test_without_a_display(run, monkeypatch):
    monkeypatch.setattr("matplotlib.pyplot.get_backend", lambda: "agg")
    assert "-o" in run("view", "in.png")[2]
    Image.open("in.png").save("$x^$ <b>.png")
    assert run("view", "$x^$ <b>.png", "-o", "shot.png")[0] == 0
    assert Image.open("shot.png").size == (1280, 800)


@pytest.mark.parametrize("pixels", [(1000, 640), (680, 480), (1900, 500)])
def test_a_small_window_keeps_its_buttons_clear(small, pixels):
    screen = offscreen(Explorer(wardseg.build(small), 8, None))
    figure = screen.figure
    for size in (pixels, (1280, 800), pixels):
        figure.set_size_inches(np.divide(size, figure.dpi))
        figure.canvas.callbacks.process("resize_event", None)
        figure.canvas.draw()
        assert figure.canvas.get_width_height() == size
        assert (figure.dpi == 100) == (size != pixels)
        assert (
            max(b.text.get_window_extent().x1 for b in screen.buttons) < screen.palette.ax.bbox.x0
        )
