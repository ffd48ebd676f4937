"""Reflectivity and background, once the depths are known."""
