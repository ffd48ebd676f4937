"""Simulators that share no code with the package, so that each checks the other."""
