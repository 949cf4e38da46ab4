"""How much better can SLIC's segments be, at the same number? Needs scikit-image."""

from pathlib import Path

import matplotlib.pyplot as plt
from skimage import color, data, segmentation

import wardseg

image = data.coffee()
labels = segmentation.slic(image, 60)
improved = wardseg.improve(image, labels)
regions = wardseg.build(image, method="connected").slice(improved.n)

panels = {
    f"SLIC: error {improved.error_before:.3g}": color.label2rgb(labels, image, kind="avg"),
    f"after SI, no longer connected: {improved.error:.3g}": improved.image(),
    f"connected Ward: {regions.error:.3g}": regions.image(),
}
figure, axes = plt.subplots(1, 3, figsize=(12, 3.2), layout="constrained")
for ax, (title, picture) in zip(axes, panels.items(), strict=True):
    ax.imshow(picture)
    ax.set_title(title)
    ax.set_axis_off()
figure.suptitle(f"{improved.n} classes each")
Path("out").mkdir(exist_ok=True)
figure.savefig("out/slic.png")
