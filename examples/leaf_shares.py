"""How much of a leaf is sick? Mask the leaf, slice it, and add up the classes by name."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage

import wardseg

# A leaf on white paper, with brown spots in yellow rings.
rng, (y, x) = np.random.default_rng(3), np.indices((260, 460))
sickness = ndimage.gaussian_filter(rng.normal(size=x.shape), 12)
stage = np.digitize(sickness / sickness.std(), [0.9, 1.5])
stage[np.abs(y - 130) > 105 * (1 - ((x - 230) / 210) ** 2)] = 3
colours = np.array([[60, 130, 50], [205, 195, 60], [120, 70, 30], [245, 245, 240]])
image = (colours[stage] + rng.normal(0, 4, (260, 460, 3))).clip(0, 255).astype(np.uint8)

leaf = wardseg.detect(image, hue=["green", "yellow", "orange"], largest=True, fill_holes=True)
classes = wardseg.build(image, mask=leaf.mask).slice(6)
shares = ", ".join(f"{family['name']} {family['share']:.1%}" for family in classes.families())
print(f"{shares}; drawn: {np.bincount(stage[stage < 3]) / np.sum(stage < 3)}")

figure, axes = plt.subplots(1, 2, figsize=(10, 3.2), layout="constrained")
for ax, picture, title in zip(axes, [image, classes.image()], ["original", shares], strict=True):
    ax.imshow(picture)
    ax.set_title(title)
    ax.set_axis_off()
Path("out").mkdir(exist_ok=True)
figure.savefig("out/leaf.png")
