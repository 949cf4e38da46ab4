"""Where are the oranges? By the name of their hue, and by clustering hue with no name given.

Usage: python examples/find_fruit.py [IMAGE]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import wardseg

if sys.argv[1:]:
    source = sys.argv[1]
else:  # three oranges in foliage, lit from the right
    rng, (y, x) = np.random.default_rng(0), np.indices((300, 450))
    scene = np.multiply.outer(1 + 0.3 * np.sin(x / 9 + 3 * np.sin(y / 17)), [60, 130, 45])
    for left, top, radius in [(80, 110, 45), (230, 200, 55), (370, 90, 38)]:
        reach = np.hypot(x - left, y - top) / radius
        scene[reach < 1] = np.multiply.outer(1 - 0.35 * reach[reach < 1] ** 2, [250, 140, 20])
    scene = scene * (0.4 + x / 750)[..., None] + rng.normal(0, 3, scene.shape)
    source = scene.clip(0, 255).astype(np.uint8)

ways = {
    "hue='orange'": {"hue": "orange"},
    "cluster='hue'": {"cluster": "hue"},
    "cluster='otsu'": {"cluster": "otsu"},
}
figure, axes = plt.subplots(1, 3, figsize=(12, 3.2), layout="constrained")
for ax, (title, way) in zip(axes, ways.items(), strict=True):
    found = wardseg.detect(source, min_area=300, fill_holes=True, **way)
    ax.imshow(found.overlay())
    ax.set_title(f"{title}: {len(found.objects)} objects")
    ax.set_axis_off()
Path("out").mkdir(exist_ok=True)
figure.savefig("out/fruit.png")
