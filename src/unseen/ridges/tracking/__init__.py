"""Following frequencies through messy or long recordings."""
