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

from qa_zoo.layers.recurrence.cuda import launch  # noqa: E402

SHARED_BYTES = {80: 163 * 1024, 90: 227 * 1024}  # A100 and H100.
TYPES = {torch.bfloat16: "*bf16", torch.float16: "*fp16", torch.float32: "*fp32", torch.int32: "*i32"}

pytestmark = pytest.mark.parametrize("capability", SHARED_BYTES)


@pytest.fixture
def compile_layer(monkeypatch, capability):
    """Compile the forward and the backward kernel with the arguments that the host would launch them with."""
    compiled = {}

    def run(kernel, *arguments, grid, warmup, **options):
        signature, constants, aligned = {}, {}, {}
        for parameter, value in zip(kernel.params, arguments, strict=True):
            if parameter.is_constexpr:
                signature[parameter.name], constants[parameter.name] = "constexpr", value
            elif torch.is_tensor(value):
                signature[parameter.name], aligned[parameter.num,] = TYPES[value.dtype], [["tt.divisibility", 16]]
            else:
                assert parameter.do_not_specialize, "a new batch shape must not need a new kernel"
                signature[parameter.name] = "i32"
        source = (GluonASTSource if kernel.is_gluon() else ASTSource)(kernel, signature, constants, aligned)
        compiled[kernel.__name__] = triton.compile(source, target=GPUTarget("cuda", capability, 32), options=options)

    card = SimpleNamespace(multi_processor_count=108, shared_memory_per_block_optin=SHARED_BYTES[capability])
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: card)
    monkeypatch.setattr(triton.JITFunction, "run", run)

    def compile_layer(dtype, hidden, batch):
        kernels, lengths = launch.kernels(launch.choose(dtype, hidden)), torch.ones(batch, dtype=torch.int32)
        projected, weight = torch.empty(batch, 2, 3 * hidden, dtype=dtype), torch.empty(2, 3 * hidden, hidden).to(dtype)
        states, previous, saved = kernels.forward(projected, weight, torch.empty(2, 3 * hidden), lengths, 1)
        kernels.backward(states, weight, lengths, previous, saved)
        return compiled["_forward"], compiled["_backward"]

    return compile_layer


@pytest.mark.parametrize(("dtype", "hidden"), [(torch.bfloat16, 128), (torch.float32, 128), (torch.float16, 25)])
def test_narrow_weights_stay_in_registers(compile_layer, tmp_path, dtype, hidden):
    for kernel in compile_layer(dtype, hidden, 1):
        binary = tmp_path / "kernel.cubin"
        binary.write_bytes(kernel.asm["cubin"])
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", binary], text=True)
        assert re.findall(r"STACK:(\d+)", usage) == ["0"]


@pytest.mark.parametrize(("hidden", "batch"), [(256, 1), (300, 180)])
def test_wide_tiles_fit_in_shared_memory(compile_layer, capability, hidden, batch):
    for kernel in compile_layer(torch.bfloat16, hidden, batch):
        assert kernel.metadata.launch_cooperative_grid
        assert kernel.metadata.shared <= SHARED_BYTES[capability]
