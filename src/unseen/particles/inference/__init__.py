"""Fitting the model to outlines."""
