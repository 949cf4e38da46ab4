"""wardseg as a guest in other programs: imports, threads, forks, pickles and notebooks."""

import ast
import base64
import copy
import io
import multiprocessing
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import metadata
from importlib.util import resolve_name
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

import wardseg

ROOT = Path(wardseg.__file__).parent
LAYERS = """_ext errors files parallel limits tables windows images index clustering results storage
approximation hierarchy stages piecewise building baselines objects viewer cli __main__""".split()  # noqa: SIM905


def test_imports_go_one_way():
    upward = set()
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}:
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                package = ".".join(["wardseg", *parts[:-1]])
                module = resolve_name("." * node.level + (node.module or ""), package)
                layer = f"{module}.{node.names[0].name}".split(".")[1]
                if layer != "__version__" and LAYERS.index(layer) > LAYERS.index(parts[0]):
                    upward.add((parts[0], layer))
    assert upward == {("hierarchy", "viewer")}  # for `Hierarchy.view`


def test_public_names_are_typed_and_load_on_demand():
    imports = [
        n
        for n in ast.walk(ast.parse((ROOT / "__init__.py").read_text()))
        if isinstance(n, ast.ImportFrom)
    ]
    assert {n.names[0].name: n.module for n in imports if n.level} == wardseg._MODULES
    assert all(getattr(wardseg, name).__name__ == name for name in wardseg.__all__)
    assert wardseg.__version__ == metadata.version("wardseg")
    command = [sys.executable, "-X", "importtime", "-m", "wardseg", "--help"]
    assert "numpy" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr


def labels_of(image, path):
    hierarchy = wardseg.build([image, image[::2]], out=path)
    return hierarchy.slice(20).refine()[0].labels


def test_builds_in_threads(photo, tmp_path):
    images = [photo[k:] for k in range(4)]
    paths = [tmp_path / f"{k}.h5" for k in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(labels_of, images, paths))
    assert all(map(np.array_equal, together, map(labels_of, images, paths)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.webp", "a.gif", "a.avif"])
def test_builds_in_forked_processes(photo, tmp_path, name):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(photo).save(path := tmp_path / name, icc_profile=profile)
    here = wardseg.build(path, space="lab")
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for there in pool.map_async(partial(wardseg.build, space="lab"), [path, [path]]).get(30):
            assert np.array_equal(there.slice(9).labels, here.slice(9).labels)


def results(small):
    hierarchy, several = wardseg.build(small), wardseg.build([small, small[:9]])
    applied = hierarchy.slice(4).apply(small[::-1] // 2)
    return [
        hierarchy,
        several,
        several[1],
        several.slice(5).split(1),
        applied,
        wardseg.build(small, max_leaves=50).slice(3).refine(),
        wardseg.improve(small, small[..., 0] // 64),
        wardseg.detect(small, hue=1),
        wardseg.compare(small, [2], seeds=1),
    ]


def test_results_pickle_and_show_in_a_notebook(small):
    for result in results(small):
        page = result._repr_html_()
        assert pickle.loads(pickle.dumps(result))._repr_html_() == page
        assert copy.deepcopy(result)._repr_html_() == page
        pictures = re.findall(r'base64,([^"]+)', page)
        assert pictures or "k-means" in page
        assert all(
            np.ptp(Image.open(io.BytesIO(base64.b64decode(p))).convert("L")) for p in pictures
        )


def test_a_name_stays_text_in_a_notebook(small, tmp_path):
    Image.fromarray(small).save(path := tmp_path / '"><b>.png')
    assert "<b>" not in wardseg.build(path).slice(2)._repr_html_()
