"""Splitting a signal into modes."""
