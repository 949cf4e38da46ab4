"""Are the same objects marked in both views of a stereo pair? Cluster the views together.

python examples/stereo_pair.py [LEFT RIGHT]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt

import wardseg

if len(sys.argv) > 2:
    views = sys.argv[1:3]
else:
    from skimage.data import stereo_motorcycle  # Middlebury 2014, by Scharstein and others

    views = list(stereo_motorcycle()[:2])

hierarchy = wardseg.build(views, space="lab")
classes = hierarchy.slice(8)
# A label means the same in both views, so one choice serves both: here, the most vivid class.
vivid = int((classes.palette.max(axis=1) - classes.palette.min(axis=1)).argmax())

figure, axes = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
for side, view, (above, below) in zip(("left", "right"), classes, axes.T, strict=True):
    above.imshow(view.image())
    above.set_title(f"{side} view, in {view.n} shared classes")
    below.imshow(view.mask(vivid), cmap="gray_r")
    below.set_title(f"class {vivid}: {view.table()[vivid]['share']:.1%} of the pixels")
    for rank, found in enumerate(view.objects(vivid, min_area=view.n_pixels // 400)[:3]):
        left, top, right, bottom = found["box"]
        box = plt.Rectangle((left, top), right - left, bottom - top, fill=False, color=f"C{rank}")
        below.add_patch(box)
        print(side, "object", rank, "at x = {:.0f}, y = {:.0f}".format(*found["centroid"]))
plt.setp(axes, xticks=[], yticks=[])
Path("out").mkdir(exist_ok=True)
figure.savefig("out/stereo_pair.png")
