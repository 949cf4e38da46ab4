"""Trees and partitions of leaves. Nothing here sees a pixel."""
