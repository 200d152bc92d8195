import os
import subprocess
import sys

import pytest
import torch

from qa_zoo.kernels.cpu.simd import BFLOAT16
from qa_zoo.layers.recurrence import BiGRU, BiLSTM
from tests.kernels.oracle import LAYERS, compare_with_stock

needs_bfloat16 = pytest.mark.skipif(not BFLOAT16, reason="this processor has no bfloat16")
LENGTHS = {"one": [5], "ragged": [9, 1, 0, 4, 9, 2, 7, 3, 8, 6, 5], "empty": [0, 0], "long": [128, 128]}
both_cells = pytest.mark.parametrize("kind", [BiGRU, BiLSTM])


@pytest.mark.parametrize("kind", LAYERS)
@pytest.mark.parametrize("lengths", LENGTHS.values(), ids=LENGTHS)
@pytest.mark.parametrize("hidden", [3, 25, 48, 128])
@pytest.mark.parametrize(
    ("tuned", "dtype"),
    [(False, torch.float32), (True, torch.float32), pytest.param(True, torch.bfloat16, marks=needs_bfloat16)],
    ids=["packed", "float32", "bfloat16"],
)
def test_outputs_and_gradients_equal_stock(kind, lengths, hidden, tuned, dtype):
    compare_with_stock(
        kind, hidden, lengths, dtype, tuned=tuned, tolerances={torch.float32: 1e-5, torch.bfloat16: 3e-2}
    )


@pytest.mark.parametrize("kind", LAYERS)
def test_products_large_enough_for_onednn_equal_stock(kind, monkeypatch):
    monkeypatch.setattr("qa_zoo.kernels.rnn_cpu.projection._SMALL_PRODUCT", 0)
    compare_with_stock(kind, 48, [128, 0, 77], torch.float32)


@both_cells
@pytest.mark.parametrize("trained", ["bias_ih_l0", "bias_hh_l0_reverse", "weight_hh_l0"])
def test_a_parameter_trains_while_the_rest_are_frozen(kind, trained):
    torch.manual_seed(0)
    layer, inputs = kind(4, 16).requires_grad_(False), torch.randn(2, 3, 4)
    parameter = getattr(layer.layer, trained).requires_grad_()
    ours, theirs = layer(inputs, torch.tensor([3, 3])).states, layer.layer(inputs)[0]
    torch.testing.assert_close(*(torch.autograd.grad(states.sum(), parameter) for states in (ours, theirs)))


@both_cells
def test_saturated_gates_stay_exact_and_nan_is_not_hidden(kind):
    torch.manual_seed(0)
    layer, inputs = kind(4, 16), 1e4 * torch.randn(2, 3, 4)
    torch.testing.assert_close(layer(inputs, torch.tensor([3, 3])).states, layer.layer(inputs)[0], atol=1e-3, rtol=0)
    inputs[0, 1, 0] = torch.nan
    assert layer(inputs, torch.tensor([3, 3])).states.isnan().any((1, 2)).tolist() == [True, False]


@pytest.mark.slow
@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() != "AVX512", reason="the other tests cover this processor")
def test_the_kernels_for_processors_without_avx512(tmp_path):
    older = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "equal_stock and float32 and ragged"]
    assert subprocess.run(command, env=os.environ | older).returncode == 0
