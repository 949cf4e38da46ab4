"""The explorer: its state and frames, which need no screen; a window; and a page."""
