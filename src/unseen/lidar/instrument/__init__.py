"""What a scan shows of the instrument that took it: its gate, its clock, pile-up, and its own echoes."""
