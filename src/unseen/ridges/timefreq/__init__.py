"""Transforms and windows."""
