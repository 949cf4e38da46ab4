"""What does a photograph look like in 2, 4, 16 and 256 colours? Build once, then slice.

Usage: python examples/slices.py [IMAGE]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.cbook import get_sample_data

import wardseg

source = sys.argv[1] if sys.argv[1:] else get_sample_data("grace_hopper.jpg", asfileobj=False)
out = Path("out")
out.mkdir(exist_ok=True)

wardseg.build(source).save(out / "sample.h5")

figure, axes = plt.subplots(1, 4, figsize=(11, 3.6), layout="constrained")
with wardseg.load(out / "sample.h5") as hierarchy:
    for ax, n in zip(axes, [2, 4, 16, 256], strict=True):
        approximation = hierarchy.slice(n)
        approximation.save(out / f"sample-{n}.png")
        ax.imshow(approximation.image())
        ax.set_title(f"{n} colours, {approximation.psnr:.1f} dB")
        ax.set_axis_off()
figure.savefig(out / "slices.png")
print(f"Wrote the hierarchy (sample.h5), four slices and slices.png to {out.resolve()}")
