"""How does a small vivid patch stay in a short palette? By weighing colours less by area."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import wardseg

# A large, smooth lawn, and a ladybird that covers one pixel in two thousand.
rng = np.random.default_rng(0)
y, x = np.indices((400, 500))
shade = 110 + 45 * np.sin(x / 70 + np.cos(y / 50)) + y / 8
image = shade[..., None] * [0.6, 1, 0.4] + rng.integers(0, 3, (400, 500, 3))
ladybird = np.hypot(y - 150, x - 330) < 6
image[ladybird] = rng.normal([215, 30, 30], 8, (ladybird.sum(), 3))
image = image.clip(0, 255).astype(np.uint8)

figure, axes = plt.subplots(1, 3, figsize=(11, 3.3), layout="constrained")
axes[0].imshow(image)
axes[0].set_title("original")
for ax, balance in zip(axes[1:], [0, 1], strict=True):
    ax.imshow(wardseg.build(image, balance=balance).slice(3).image())
    ax.set_title(f"3 colours, balance={balance}")
for ax in axes:
    ax.set_axis_off()
Path("out").mkdir(exist_ok=True)
figure.savefig("out/balance.png")
