"""The kernels compile for real cards, and fit on them. None of this needs a GPU."""

import re
import subprocess
from types import SimpleNamespace

import pytest
import torch

triton = pytest.importorskip("triton")

from triton.backends.compiler import GPUTarget  # noqa: E402
from triton.compiler import ASTSource  # noqa: E402
from triton.experimental.gluon._runtime import GluonASTSource  # noqa: E402

from qa_zoo.kernels.rnn.cell import GRU, LSTM  # noqa: E402
from qa_zoo.kernels.rnn_cuda import launch  # noqa: E402

SHARED_BYTES = {75: 64 * 1024, 80: 163 * 1024, 89: 99 * 1024, 90: 227 * 1024}  # T4, A100, RTX 4090 and H100
MULTIPROCESSORS = {75: 40, 80: 108, 89: 128, 90: 132}
TYPES = {torch.bfloat16: "*bf16", torch.float16: "*fp16", torch.float32: "*fp32", torch.int32: "*i32"}

pytestmark = pytest.mark.parametrize("capability", SHARED_BYTES)


@pytest.fixture
def compile_layer(monkeypatch, capability):
    """Compile the forward and the backward kernel with the arguments that the host would launch them with."""
    compiled = {}

    def run(kernel, *arguments, grid, warmup, **options):
        signature, constants, aligned = {}, {}, {}
        for parameter, value in zip(kernel.params, arguments, strict=True):
            if parameter.is_constexpr or value is None:
                signature[parameter.name], constants[parameter.name] = "constexpr", value
            elif torch.is_tensor(value):
                signature[parameter.name], aligned[parameter.num,] = TYPES[value.dtype], [["tt.divisibility", 16]]
            else:
                assert parameter.do_not_specialize, "a new batch shape must not need a new kernel"
                signature[parameter.name] = "i32"
        source = (GluonASTSource if kernel.is_gluon() else ASTSource)(kernel, signature, constants, aligned)
        compiled[kernel.__name__] = triton.compile(source, target=GPUTarget("cuda", capability, 32), options=options)

    card = SimpleNamespace(
        multi_processor_count=MULTIPROCESSORS[capability], shared_memory_per_block_optin=SHARED_BYTES[capability]
    )
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: card)
    monkeypatch.setattr(triton.JITFunction, "run", run)

    def compile_layer(cell, dtype, hidden, batch):
        kernels, lengths = (
            launch.kernels(cell, launch.choose(cell, dtype, hidden)),
            torch.ones(batch, dtype=torch.int32),
        )
        width = cell.gates * hidden
        projected, weight = torch.empty(batch, 2, width, dtype=dtype), torch.empty(2, width, hidden).to(dtype)
        states, previous, saved, cells = kernels.forward(projected, weight, torch.empty(2, width), lengths, 1)
        kernels.backward(states, weight, lengths, previous, saved, cells)
        return compiled["_forward"], compiled["_backward"]

    return compile_layer


@pytest.mark.parametrize(
    ("cell", "dtype", "hidden"),
    [(GRU, torch.bfloat16, 128), (GRU, torch.float32, 128), (GRU, torch.float16, 25), (LSTM, torch.bfloat16, 64)],
)
def test_narrow_weights_stay_in_registers(compile_layer, tmp_path, capability, cell, dtype, hidden):
    if capability < 80 and dtype == torch.bfloat16:
        dtype = torch.float32  # A T4 has no bfloat16.
    for kernel in compile_layer(cell, dtype, hidden, 1):
        binary = tmp_path / "kernel.cubin"
        binary.write_bytes(kernel.asm["cubin"])
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", binary], text=True)
        assert re.findall(r"STACK:(\d+)", usage) == ["0"]


@pytest.mark.parametrize(("cell", "hidden", "batch"), [(GRU, 256, 1), (GRU, 300, 180), (LSTM, 512, 24)])
def test_wide_tiles_fit_in_shared_memory(compile_layer, capability, cell, hidden, batch):
    if capability == 75 and hidden > 256:  # cuDNN takes over.
        assert not launch.wide.suits(cell, torch.device("cuda"), hidden)
        return
    assert launch.wide.suits(cell, torch.device("cuda"), hidden)
    for kernel in compile_layer(cell, torch.bfloat16 if capability >= 80 else torch.float16, hidden, batch):
        assert kernel.metadata.launch_cooperative_grid
        assert kernel.metadata.shared <= SHARED_BYTES[capability]
