import pytest
import torch

from qa_zoo.layers.backend import set_backend
from qa_zoo.layers.memory import Machine, Mixing
from tests.readers.memory.helpers import outputs_and_gradients, scaled


@pytest.mark.parametrize("heads", [1, 3])
@pytest.mark.parametrize("write_layers", [None, (0,), (0, 0), (0, 1)])
def test_the_fused_form_equals_the_plain_one(write_layers, heads):
    torch.manual_seed(0)
    machine = scaled(
        Machine(5, 20, 32, 7, heads, *([Mixing(0.3, 0.7, True), write_layers, heads > 1] if write_layers else [])), 2
    )
    with torch.no_grad():
        machine.reader.linear.bias[7:13:5] = torch.tensor([25.0, -25.0])  # A clipped strength and sharpness.
    inputs, lengths = torch.randn(11, 7, 5), torch.tensor([3, 0, 6, 1, 6, 2, 5, 4, 6, 6, 1])
    fused = outputs_and_gradients(machine, inputs, lengths)
    with torch.no_grad():
        assert torch.equal(machine(inputs, lengths), fused[0])
    set_backend(machine, "stock")
    for ours, plain in zip(fused, outputs_and_gradients(machine.double(), inputs, lengths), strict=True):
        torch.testing.assert_close(ours.double(), plain.double(), rtol=0, atol=1e-3 * plain.abs().max().item())
