"""The HDF5 file, as docs/format.md describes it."""
