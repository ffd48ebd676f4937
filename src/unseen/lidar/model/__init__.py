"""The likelihood of the photons."""
