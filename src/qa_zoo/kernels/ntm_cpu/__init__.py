"""A Neural Turing Machine's whole loop over time as one Numba kernel, and its gradient. `scan` is the entry point."""
