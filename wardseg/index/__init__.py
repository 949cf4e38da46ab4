"""From pixels to leaves, and the leaf of each pixel."""
