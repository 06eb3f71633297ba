"""One distribution as a sequence of gates: its inputs and its hand calculations."""
