"""Outlines from backlit frames, and from the label images of a segmenter."""

from .measuring import measure

__all__ = ["measure"]
