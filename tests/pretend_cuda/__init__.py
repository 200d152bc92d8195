"""A stand-in for a CUDA device, on a CPU-only build of PyTorch.

Its tensors hold real values and report `cuda:0`, so CUDA's autocast rules and every non-CPU branch apply, and mixing
devices raises. Kernels and cuDNN are plain loops here, so it proves nothing about them.

`plugin` changes PyTorch for a whole process. `tests/e2e/test_pretend_cuda.py` therefore runs `checks.py` in a new one.
"""
