"""Reading and writing images. Nothing here knows of clustering."""
