"""A GPU emulated in PyTorch, which runs the kernels' own source on the CPU.

Triton's interpreter knows no Gluon and runs programs one after another, so slices that wait for each other
would hang in it. Here they are threads. Addresses are bounds-checked and fresh buffers hold NaN.
Layouts, barriers and memory ordering are not modelled: only the tests marked `gpu` see those.
"""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from types import SimpleNamespace

import pytest
import torch

from qa_zoo.kernels import rnn_cuda

PATIENCE = 60  # Seconds for which a program may spin.


class Pointer:
    def __init__(self, memory, offsets=0):
        self.memory, self.offsets = memory, torch.as_tensor(offsets)
        self.dtype = SimpleNamespace(element_ty=memory.dtype)

    def __add__(self, offsets):
        return Pointer(self.memory, self.offsets + getattr(offsets, "value", offsets))  # Unwraps a constexpr.

    def select(self, mask):
        offsets, mask = torch.broadcast_tensors(self.offsets, torch.as_tensor(mask))
        chosen = offsets[mask]
        assert ((chosen >= 0) & (chosen < len(self.memory))).all(), "address out of bounds"
        return chosen, mask


class SharedMemory:
    def __init__(self, dtype, shape, layout):
        self.value = None

    def store(self, value):
        self.value = value.clone()

    def load(self, layout):
        return self.value


class Language:
    """The parts of `triton.language` and of Gluon that the kernels use."""

    float32, int64 = torch.float32, torch.int64
    sigmoid, where, sum, min, max = torch.sigmoid, torch.where, torch.sum, torch.min, torch.max
    allocate_shared_memory = SharedMemory
    static_range = range

    def __init__(self):
        self.program, self.lock = threading.local(), threading.Lock()

    def program_id(self, axis):
        return torch.tensor(self.program.index[axis])

    def num_programs(self, axis):
        return self.program.grid[axis]

    def arange(self, start, end, layout=None):
        return torch.arange(start, end)

    def zeros(self, shape, dtype, layout=None):
        return torch.zeros(shape, dtype=dtype)

    def dot(self, left, right):
        assert left.dtype == right.dtype
        return left.float() @ right.float()

    def load(self, pointer, mask=True, other=0, cache_modifier=""):
        offsets, mask = pointer.select(mask)
        return torch.full(mask.shape, other, dtype=pointer.memory.dtype).masked_scatter(mask, pointer.memory[offsets])

    def store(self, pointer, value, mask):
        offsets, mask = pointer.select(mask)
        pointer.memory[offsets] = torch.as_tensor(value).expand(mask.shape)[mask].to(pointer.memory.dtype)

    def debug_barrier(self):
        pass

    def atomic_add(self, pointer, value, sem):
        assert time.monotonic() < self.program.deadline, "waiting for a program that never arrives"
        time.sleep(0 if value else 0.002)
        with self.lock:
            h_previous = int(pointer.memory[pointer.offsets])
            pointer.memory[pointer.offsets] = h_previous + value
        return h_previous


class Function:
    """Stands for a jitted function, whether a kernel calls it or the host launches it."""

    def __init__(self, source, language, card):
        self.source, self.language, self.card = source, language, card

    def __call__(self, *arguments):
        return self.source(*arguments)

    def __getitem__(self, grid):
        def launch(*arguments, num_warps, num_stages=None, launch_cooperative_grid=False):
            self.card.grids.append(grid)
            resident = math.prod(grid) if launch_cooperative_grid else 1
            if resident > self.card.multi_processor_count:
                raise RuntimeError("too many blocks in cooperative launch")
            arguments = [Pointer(a.data.view(-1)) if torch.is_tensor(a) else a for a in arguments]

            def run(index):
                program = self.language.program
                program.grid, program.index, program.deadline = grid, index, time.monotonic() + PATIENCE
                self.source(*arguments)

            with ThreadPoolExecutor(resident) as pool:
                list(pool.map(run, product(*map(range, grid))))

        return launch


@pytest.fixture
def first_use(monkeypatch):
    """Forget which kernels were tried, and that a warning was given."""
    monkeypatch.setattr(rnn_cuda, "_warned", False)
    rnn_cuda.kernels.cache_clear()
    yield
    rnn_cuda.kernels.cache_clear()


@pytest.fixture
def card(monkeypatch, first_use):
    """Run the CUDA kernels on CPU tensors. The result holds the card's properties and the grids launched."""
    triton = pytest.importorskip("triton")
    from qa_zoo.kernels.rnn_cuda import elementwise, gru, lstm, narrow, wide

    card = SimpleNamespace(multi_processor_count=10, shared_memory_per_block_optin=227 * 1024, grids=[])
    language = Language()
    for module in (gru, lstm, narrow, elementwise, wide):
        for name, value in list(vars(module).items()):
            if name in ("tl", "gl"):
                monkeypatch.setattr(module, name, language)
            elif isinstance(value, triton.JITFunction):
                monkeypatch.setattr(module, name, Function(value.fn, language, card))
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: card)
    monkeypatch.setattr(torch.Tensor, "new_empty", lambda self, *shape: self.new_full(shape, math.nan))
    return card
