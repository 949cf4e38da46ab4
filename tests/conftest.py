import os
from pathlib import Path

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from PIL import Image

import wardseg
from wardseg.cli import main
from wardseg.images import scans
from wardseg.storage import layout

SHARED = Path(__file__).parents[2] / "shared" / "images"


def pytest_sessionstart():
    if os.environ.get("WARDSEG_CHECKED"):
        assert "checked" in Path(wardseg.__file__).parts, "the bounds-checked build is not in use"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public test images are not beside the checkout, in ../shared/images")
    return SHARED


@pytest.fixture(scope="session")
def photo():
    pixels = np.asarray(Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)))
    return pixels[::3, ::3]


@pytest.fixture(scope="session")
def small(photo):
    return photo[::4, ::4]


@pytest.fixture(scope="session")
def hierarchy(photo):
    return wardseg.build(photo)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, small):
    """Run a command in a folder that holds in.png, and give its status, output and messages."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(small).save("in.png")

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def small_pieces(monkeypatch):
    """Every image counts as large, and is cut into the smallest pieces."""
    monkeypatch.setattr(scans, "PIECE_BYTES", 0)
    monkeypatch.setattr(scans, "LARGE_PIXELS", 0)
    monkeypatch.setattr(layout, "HELD_PIXELS", 0)
