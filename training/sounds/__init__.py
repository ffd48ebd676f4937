"""Sounds drawn at random. They are the prior: all that the networks for pitch and calls have ever heard.

Time is in samples and frequency in cycles per sample. When a kind of recording fails, draw it here.
"""
