"""The machine's fused form on the CPU: Numba kernels, compiled for the processor on first use and then cached."""

from qa_zoo.layers.memory.cpu.scan import scan

__all__ = ["scan"]
