"""What a measurement was made on."""

import os
import platform
import re
from pathlib import Path

import torch

ON_GPU = torch.cuda.is_available()


def describe_machine() -> str:
    """Name the processor, the GPU if there is one, and PyTorch's version."""
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    parts = [f"{os.cpu_count()} cores of {name[1] if name else platform.machine()}"]
    parts += ["AVX-512 bfloat16"] * ("avx512_bf16" in info)
    parts += [torch.cuda.get_device_name()] if torch.cuda.is_available() else []
    return ", ".join([*parts, f"torch {torch.__version__}"])
