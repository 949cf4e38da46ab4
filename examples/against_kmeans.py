"""How do slices compare with k-means on one photograph?

Usage: python examples/against_kmeans.py [IMAGE]
"""

import sys
from pathlib import Path

from matplotlib.cbook import get_sample_data

import wardseg

source = sys.argv[1] if sys.argv[1:] else get_sample_data("grace_hopper.jpg", asfileobj=False)
Path("out").mkdir(exist_ok=True)

comparison = wardseg.compare(source, [3, 8, 32], against=["otsu"])
print(comparison)
comparison.save("out/comparison.png")
comparison.save("out/comparison.html")
