import os
import subprocess
import sys

import pytest
import torch

from qa_zoo.layers.dropout import Dropout
from qa_zoo.layers.recurrence import BiGRU
from qa_zoo.layers.recurrence.cpu.simd import BFLOAT16

needs_bfloat16 = pytest.mark.skipif(not BFLOAT16, reason="this processor has no bfloat16")
LENGTHS = {"one": [5], "ragged": [9, 1, 0, 4, 9, 2, 7, 3, 8, 6, 5], "empty": [0, 0], "long": [128, 128]}


def one_by_one(layer, inputs, lengths):
    """`nn.GRU` on each sequence alone, which no mistake about padding can touch."""
    states = torch.zeros(*inputs.shape[:2], layer.width) + 0 * (inputs.sum() + sum(p.sum() for p in layer.parameters()))
    for row, length in enumerate(lengths):
        if length:
            states[row, :length] = layer.layer(inputs[row, :length])[0]
    return states


@pytest.mark.parametrize("lengths", LENGTHS.values(), ids=LENGTHS)
@pytest.mark.parametrize("hidden", [3, 25, 48, 128])
@pytest.mark.parametrize(
    ("tuned", "dtype", "tolerance"),
    [
        (False, torch.float32, 1e-5),
        (True, torch.float32, 1e-5),
        pytest.param(True, torch.bfloat16, 3e-2, marks=needs_bfloat16),
    ],
    ids=["stock", "float32", "bfloat16"],
)
def test_states_and_gradients_equal_nn_gru(lengths, hidden, tuned, dtype, tolerance):
    torch.manual_seed(0)
    layer = BiGRU(13, hidden)
    layer.tuned = tuned
    inputs = torch.randn(len(lengths), max(lengths) + 2, 13, requires_grad=True)
    slope = torch.randn(*inputs.shape[:2], layer.width)
    with torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.bfloat16):
        ours = layer(inputs, torch.tensor(lengths)).states
    assert ours.dtype == dtype
    results = [
        (states, *torch.autograd.grad(states, [inputs, *layer.parameters()], slope.to(states.dtype)))
        for states in (ours, one_by_one(layer, inputs, lengths))
    ]
    for got, expected in zip(*results, strict=True):
        assert (got - expected).norm() <= tolerance * expected.norm()


def test_saturated_gates_stay_exact_and_nan_is_not_hidden():
    torch.manual_seed(0)
    layer, inputs = BiGRU(4, 16), 1e4 * torch.randn(2, 3, 4)
    torch.testing.assert_close(layer(inputs, torch.tensor([3, 3])).states, layer.layer(inputs)[0], atol=1e-3, rtol=0)
    inputs[0, 1, 0] = torch.nan
    assert layer(inputs, torch.tensor([3, 3])).states.isnan().any((1, 2)).tolist() == [True, False]


def test_final_states_are_those_of_nn_gru():
    layer, inputs = BiGRU(4, 6), torch.randn(2, 5, 4)
    final = layer(inputs, torch.tensor([5, 2])).final_states()
    torch.testing.assert_close(final[1], layer.layer(inputs[1, :2])[1].flatten())


def test_a_type_without_kernels_gets_the_stock_layer():
    layer, inputs = BiGRU(4, 6).double(), torch.randn(2, 5, 4, dtype=torch.float64)
    torch.testing.assert_close(layer(inputs, torch.tensor([5, 5])).states, layer.layer(inputs)[0])


@pytest.mark.slow
@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() != "AVX512", reason="the other tests cover this processor")
def test_the_kernels_for_processors_without_avx512(tmp_path):
    older = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "nn_gru and float32"]
    assert subprocess.run(command, env=os.environ | older).returncode == 0


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, ones = Dropout(0.3), torch.ones(401, 499)
    dropped = dropout(ones)
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert not dropped.equal(dropout(ones))
    assert dropout.eval()(ones).equal(ones)
