"""The likelihood of a signal, and the priors on its modes and noise."""
