"""What a partition gives: pictures, palettes, objects and names."""
