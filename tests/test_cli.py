import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import wardseg


def test_the_main_job(run, small):
    assert run("build", "in.png", "-o", "a.h5")[0] == 0
    assert run("slice", "a.h5", "-n", "2,16,256,300", "-o", "a-{n}.png")[0] == 0
    hierarchy = wardseg.build(small)
    for n in (2, 16, 256, 300):
        picture = Image.open(f"a-{n}.png")
        assert picture.mode == ("P" if n <= 256 else "RGB")
        assert np.array_equal(picture.convert("RGB"), hierarchy.slice(n).image())
    assert f"{hierarchy.info()['si']['steps']} steps" in run("info", "a.h5")[1]
    assert json.loads(run("info", "a.h5", "--json")[1])["n_leaves"] == hierarchy.n_leaves
    assert json.loads(run("palette", "in.png", "-n", 4, "--json")[1]) == hierarchy.slice(4).table()
    assert len(run("palette", "a.h5", "-n", 4)[1].splitlines()) == 6
    (result,) = json.loads(run("slice", "a.h5", "--psnr", 30, "-o", "q.png", "--json")[1])
    assert result["n"] == hierarchy.slice(psnr=30).n


@pytest.mark.parametrize("n", [4, 256])
def test_masked_pixels_are_transparent(run, small, n):
    mask = small[..., 2] > 30
    Image.fromarray(mask).save("mask.png")
    run("slice", "in.png", "--mask", "mask.png", "-n", n, "-o", "out.png")
    assert np.array_equal(np.asarray(Image.open("out.png").convert("RGBA"))[..., 3], 255 * mask)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("build absent.png -o a.h5", "no such file"),
        ("build text.png -o a.h5", "not a"),
        ("build . -o a.h5", "text.png is not an image"),
        ("build in.png -o in.png", "is an input"),
        ("build in.png -o black.png", ".h5"),
        (f"build in.png -o {'a' * 300}.h5", "too long"),
        ("view in.png -o a.jpg", ".html"),
        ("build in.png -o absent/a.h5", "folder"),
        ("build in.png --mask black.png -o a.h5", "no pixel"),
        ("slice in.png -n 0 -o a.png", "at least 1"),
        ("slice in.png -n 2,-1 -o a{n}.png", "at least 1"),
        ("slice in.png -n 2,4 -o a.png", "{n}"),
        ("slice in.png -n 2 -o ./in.png", "is an input"),
        ("slice in.png -n 2 -o a.xyz", ".png"),
        ("info in.png", "not a saved hierarchy"),
    ],
)
def test_a_failure_is_one_line_and_leaves_nothing(run, small, tmp_path, command, cause):
    (tmp_path / "text.png").write_text("words")
    Image.fromarray(small * 0).save("black.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, output, message = run(*command.split())
    assert status != 0
    assert not output
    assert cause in message
    assert message.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_progress_bar_and_ctrl_c(tmp_path):
    import pty
    import termios

    noise = np.random.default_rng(0).integers(0, 256, (2500, 2500, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "in.png", compress_level=0)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [
        sys.executable,
        "-m",
        "wardseg",
        "build",
        "in.png",
        "-o",
        "a.h5",
        "--method",
        "exact",
    ]
    with subprocess.Popen(
        command,
        stderr=theirs,
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        os.close(theirs)
        shown = b""
        while b"Ward" not in shown:
            shown += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
    os.close(ours)
    assert b"%" in shown
    assert process.returncode == 130
    assert os.listdir(tmp_path) == ["in.png"]
