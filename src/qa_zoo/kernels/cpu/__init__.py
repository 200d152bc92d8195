"""What the Numba kernels share. They are compiled for the processor on first use, and then cached on disk."""
