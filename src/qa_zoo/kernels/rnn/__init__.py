"""What the CPU and CUDA back ends of a bidirectional recurrent layer share, and the reference that both must match."""
