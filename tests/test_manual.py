"""The examples and the manual's snippets run."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image

import wardseg

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text()
]


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_makes_its_picture(script, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script.name])
    runpy.run_path(str(script))
    pictures = list(tmp_path.glob("out/*.png"))
    assert pictures
    assert all(np.asarray(Image.open(path).convert("L")).std() > 5 for path in pictures)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_snippets_run(page, photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo).save("photo.jpg")
    Image.fromarray(photo[50:]).save("other.jpg")
    Image.fromarray(photo[:, 50:]).save("new.jpg")
    wardseg.build("photo.jpg").save("photo.h5")
    names = {}
    for snippet in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(snippet, names)
    assert len(names) > 2
