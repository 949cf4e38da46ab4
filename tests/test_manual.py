"""The examples and the manual's snippets run."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image

import wardseg
from wardseg.cli import main
from wardseg.cli.parser import parse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def snippets(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def each_page_with(language):
    pages = [page for page in PAGES if snippets(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda path: path.name)


@pytest.fixture
def files(photo, tmp_path, monkeypatch):
    """The files that the manual speaks of."""
    monkeypatch.chdir(tmp_path)
    cut_out = np.dstack([photo, (photo[..., 0] > 99) * np.uint8(255)])
    images = {
        "photo.jpg": photo,
        "other.jpg": photo[50:],
        "new.jpg": photo[:, 50:],
        "scene.tif": photo,
    }
    images |= {
        "specimens/moth-12.png": cut_out,
        "specimens/b.png": cut_out[9:],
        "new/c.png": cut_out,
    }
    for name, pixels in images.items():
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(name)
    wardseg.build("photo.jpg").save("photo.h5")


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_makes_its_picture(script, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script.name])
    runpy.run_path(str(script))
    pictures = list(tmp_path.glob("out/*.png"))
    assert pictures
    assert all(np.asarray(Image.open(path).convert("L")).std() > 5 for path in pictures)


@each_page_with("python")
def test_snippets_run(page, files):
    names = {}
    for snippet in snippets(page, "python"):
        exec(snippet, names)
    assert len(names) > 2


@each_page_with("sh")
def test_commands_run(page, files):
    for line in re.findall("^wardseg (.*)", "".join(snippets(page, "sh")), re.MULTILINE):
        words = shlex.split(line, comments=True)
        if "--scheduler" in words:
            assert parse(words).scheduler
        else:
            assert (
                main(words + ["-o", "view.png"] * (words[0] == "view" and "-o" not in words)) == 0
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
