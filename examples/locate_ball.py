"""Where is the ball in a new frame? Learn its colour from a few marked ones."""

from pathlib import Path

import numpy as np

import wardseg

rng = np.random.default_rng(0)


def frame(left: float, top: float) -> tuple[np.ndarray, np.ndarray]:
    """A red ball and a pink box on a lawn in uneven light, and the ball's mask."""
    y, x = np.indices((240, 400))
    ball = np.hypot(x - left, y - top) < 22
    scene = np.where(ball[..., None], [215, 35, 40], [70, 140, 60])
    scene[170:220, 20:90] = [235, 150, 170]
    scene = scene * (0.6 + x / 1000)[..., None] + rng.normal(0, 4, scene.shape)
    return scene.clip(0, 255).astype(np.uint8), ball


images, masks = zip(*(frame(left, 70) for left in (40, 200, 360)), strict=True)
model = wardseg.ColorModel.train(images, masks)  # without masks, you draw polygons

found = wardseg.detect(frame(281.3, 150.6)[0], model=model, largest=True, fill_holes=True)
print("Drawn at (281.3, 150.6), found at ({:.1f}, {:.1f})".format(*found.objects[0]["centroid"]))
Path("out").mkdir(exist_ok=True)
model.save("out/ball.json")
found.save("out/ball.png")
