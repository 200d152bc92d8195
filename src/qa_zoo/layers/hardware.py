"""Precision and memory settings that depend on the machine."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Literal

import torch

Precision = Literal["auto", "bf16-mixed", "32-true"]

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def training_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    """Choose the type that training computes in: for `auto`, bfloat16 wherever the hardware has it."""
    if precision != "auto":
        native = precision == "bf16-mixed"
    elif device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "cpu":
        from qa_zoo.kernels.cpu.simd import BFLOAT16

        native = BFLOAT16
    else:
        native = False
    return torch.bfloat16 if native else torch.float32


def without_autocast(device: torch.device) -> AbstractContextManager[Any]:
    """Disable autocast, on devices that have it."""
    return torch.autocast(device.type, enabled=False) if torch.amp.is_autocast_available(device.type) else nullcontext()


@contextmanager
def full_float32() -> Iterator[None]:
    """Keep cuDNN's recurrent layers from rounding float32 to TF32, as they do by default."""
    settings: Any = torch.backends.cudnn.rnn
    before, settings.fp32_precision = settings.fp32_precision, "ieee"
    try:
        yield
    finally:
        settings.fp32_precision = before


def reuse_freed_memory() -> None:
    """Have glibc keep freed tensors' memory for this process, which would otherwise fault it in anew at every step."""
    if platform.libc_ver()[0] == "glibc":
        for parameter in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(parameter, 1 << 30)


def release_freed_memory() -> None:
    """Return free heap to the system. oneDNN's kernels for each new shape fragment it without end."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
