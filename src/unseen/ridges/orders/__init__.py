"""The orders of one fundamental."""
