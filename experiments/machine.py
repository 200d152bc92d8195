"""What a measurement was made on."""

import os
import platform
import re
from pathlib import Path

import torch

ON_GPU = torch.cuda.is_available()
# Without oneDNN's support bfloat16 is many times slower than float32, so the baselines need not try it.
TRY_BFLOAT16 = ON_GPU or (torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def describe_machine() -> str:
    """Name the processor, the GPU if there is one, and PyTorch's version."""
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    parts = [f"{os.cpu_count()} cores of {name[1] if name else platform.machine()}"]
    parts += ["AVX-512 bfloat16" if "avx512_bf16" in info else torch.backends.cpu.get_cpu_capability()]
    parts += [torch.cuda.get_device_name()] if torch.cuda.is_available() else []
    return ", ".join([*parts, f"torch {torch.__version__}"])
