"""The package measures itself: see __main__.py."""
