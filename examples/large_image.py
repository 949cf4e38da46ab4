"""How do I work with an image too large to hold? Build into a file, and read only windows of it.

Usage: python examples/large_image.py [IMAGE]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import tifffile
from matplotlib.cbook import get_sample_data
from PIL import Image

import wardseg

out = Path("out")
out.mkdir(exist_ok=True)
source = sys.argv[1] if sys.argv[1:] else out / "large.tif"
if not sys.argv[1:]:  # a stand-in of 37 megapixels
    sample = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False))
    tifffile.imwrite(
        source, np.asarray(sample.resize((5632, 6600))), tile=(512, 512), compression="zlib"
    )

with wardseg.build(source, out=out / "large.h5") as hierarchy:
    print(hierarchy)
    classes = hierarchy.slice(16)
    classes.save(out / "large-16.tif")  # tile by tile
    height, width = hierarchy.shape[:2]
    every = slice(None, None, max(height, width) // 800 + 1)
    part = tuple(slice(side * 3 // 4, side * 3 // 4 + 1000) for side in (height, width))
    pictures = {
        f"{width:,} x {height:,} pixels in 16 colours": classes.window(every, every),
        "a window, at full size": classes.window(*part),
        "the same window of the original": hierarchy.slice(hierarchy.n_leaves).window(*part),
    }

figure, axes = plt.subplots(1, 3, figsize=(11, 4.2), layout="constrained")
for ax, (title, picture) in zip(axes, pictures.items(), strict=True):
    ax.imshow(picture)
    ax.set_title(title)
    ax.set_axis_off()
figure.savefig(out / "large.png")
