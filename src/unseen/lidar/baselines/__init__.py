"""The published method, and the matched filter."""
