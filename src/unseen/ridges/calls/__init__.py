"""Finding calls in a long recording."""
