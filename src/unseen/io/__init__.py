"""File formats. Nothing here speaks of an instrument."""
