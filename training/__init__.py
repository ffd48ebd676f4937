"""The trainers of the networks, and the simulators that only they need. None of this is in the wheel."""
