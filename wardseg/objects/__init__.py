"""From colours to objects: components, colour names, and detectors."""
