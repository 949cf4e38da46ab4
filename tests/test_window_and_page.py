"""The real window under Xvfb, and the page in Chromium, with real clicks and keys."""

import importlib.util
import io
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image, ImageGrab

import wardseg

NAME = "<script>alert(1)<$x^$>.png"


def needs(*programs):
    absent = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(absent), reason=f"needs {', '.join(absent)}")


def until(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def colours(pixels):
    return set(map(tuple, np.asarray(pixels)[..., :3].reshape(-1, 3).tolist()))


@pytest.fixture
def display():
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-dpi", "96", "-screen", "0", "1280x800x24"],
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@needs("Xvfb", "xdotool")
@pytest.mark.skipif(not importlib.util.find_spec("_tkinter"), reason="needs Python with Tk")
def test_the_window(photo, hierarchy, tmp_path, display):
    environment = os.environ | {"DISPLAY": display, "MPLBACKEND": "tkagg"}

    def do(words):
        subprocess.run(["xdotool", *words.split()], env=environment, check=True)

    def shows(result):
        def picture():
            return np.asarray(ImageGrab.grab((230, 97, 700, 648), xdisplay=display))

        until(lambda: colours(picture()) == colours(result.image()))

    Image.fromarray(photo).save(tmp_path / NAME)
    command = [sys.executable, "-m", "wardseg", "view", NAME]
    with subprocess.Popen(command, env=environment, cwd=tmp_path, stderr=subprocess.PIPE) as window:
        try:
            shows(hierarchy.slice(8))
            do("mousemove 600 25 click 1 key Right")
            shows(hierarchy.slice(9))
            do("key 5 Return")
            shows(hierarchy.slice(5))
            do(
                "mousemove 1090 110 click 1 key s mousemove 600 25 key Escape"
            )  # the top row is class 0
            shows(edited := hierarchy.slice(5).split(0))
            do("key z")
            shows(hierarchy.slice(5))
            do("key y r")
            shows(edited.refine())
            do("mousemove 750 680 click 1")
            (saved,) = until(lambda: list(tmp_path.glob("*-edits.json")))
            assert np.array_equal(hierarchy.replay(saved).labels, edited.refine().labels)
            do("mousemove 600 728 mousedown 1 mousemove 100 728 mouseup 1")
            shows(hierarchy.slice(1))
        finally:
            window.terminate()
        assert b"Traceback" not in window.stderr.read()


@needs("chromium", "chromedriver")
def test_the_page(photo, hierarchy, tmp_path):
    from selenium import webdriver

    Image.fromarray(photo).save(tmp_path / NAME)
    wardseg.build(tmp_path / NAME).view(path=tmp_path / "page.html")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync disable-dev-shm-usage window-size=1280,800"
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(
        options, webdriver.ChromeService(shutil.which("chromedriver"))
    ) as browser:

        def find(name):
            return browser.find_element("id", name)

        def shows(n):
            until(lambda: find("summary").text.startswith(f"{n} class"))
            script = (
                "return Array.from(arguments[0].getContext('2d').getImageData(0, 0, 171, 200).data)"
            )
            drawn = np.reshape(browser.execute_script(script, find("picture")), (200, 171, 4))
            assert np.abs(drawn[..., :3] - hierarchy.slice(n).image()).max() <= 1
            assert len(find("palette").find_elements("tag name", "i")) == n

        browser.get((tmp_path / "page.html").as_uri())
        shows(8)
        assert browser.title == browser.find_element("tag name", "h1").text == NAME
        webdriver.ActionChains(browser).send_keys(webdriver.Keys.RIGHT).perform()
        shows(9)
        webdriver.ActionChains(browser).drag_and_drop_by_offset(find("slider"), 560, 0).perform()
        shows(256)
        webdriver.ActionChains(browser).move_to_element_with_offset(
            find("curve"), -158, 0
        ).click().perform()
        shows(1)
        webdriver.ActionChains(browser).send_keys("o").perform()
        assert len(colours(Image.open(io.BytesIO(find("original").screenshot_as_png)))) > 1000
