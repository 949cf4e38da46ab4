"""Building from pieces: files larger than memory, collections, and Dask."""
