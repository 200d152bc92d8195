import pytest
import torch

from qa_zoo.kernels.cuda_graphs import GraphedFunction
from qa_zoo.layers.backend import set_backend
from qa_zoo.layers.memory import Machine, Mixing
from qa_zoo.layers.memory.heads import address
from tests.readers.memory.helpers import outputs_and_gradients


@pytest.mark.parametrize("backend", ["tuned", "stock"])
@pytest.mark.parametrize("extreme", ["empty", "sharp", "saturated"])
def test_nothing_becomes_nan(extreme, backend):
    torch.manual_seed(0)
    machine = Machine(3, 8, 1024, 4, 1)
    set_backend(machine, backend)
    with torch.no_grad():
        for heads in (machine.writers[0], machine.reader):
            heads.linear.weight *= 1e4 * (extreme == "saturated")
            heads.linear.bias.zero_()  # The key is zero, and so is what is added.
            heads.linear.bias[9] = 1e4 * (extreme == "sharp")  # (1 / 1024) ** 21 underflows.
            heads.start *= 1e3 * (extreme != "sharp")
    assert all(
        part.isfinite().all() for part in outputs_and_gradients(machine, torch.randn(2, 5, 3), torch.tensor([5, 2]))
    )


def test_addressing_a_memory_of_zeros():
    memory, emitted = torch.zeros(1, 4, 3, requires_grad=True), torch.zeros(1, 1, 9, requires_grad=True)
    weights = address(memory, emitted, torch.full((1, 1, 4), 0.25))
    assert weights.flatten().tolist() == pytest.approx([0.25] * 4)
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(weights[0, 0, 0], [memory, emitted]))


def test_the_state_is_frozen_on_padded_steps():
    machine = Machine(3, 8, 16, 4, 1, Mixing(0.5, 0.5, False), (0, 1))
    _, ended, _, last = machine.states(torch.randn(2, 4, 3), torch.tensor([2, 4]))
    for before, after in zip(*map(torch.utils._pytree.tree_leaves, (ended, last)), strict=True):
        assert torch.equal(before[0], after[0])
        assert not torch.equal(before[1], after[1])


@pytest.mark.parametrize("backend", ["tuned", "stock"])
def test_mixed_precision_leaves_the_machine_in_float32(backend):
    machine, arguments = Machine(3, 8, 16, 4, 1), (torch.randn(2, 4, 3), torch.tensor([2, 4]))
    set_backend(machine, backend)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = machine(*arguments)
    assert torch.equal(mixed, machine(*arguments))


@pytest.mark.gpu
def test_a_replayed_graph_gives_the_cpu_s_gradients():
    torch.manual_seed(0)
    machine, lengths = Machine(5, 20, 32, 7, 2, Mixing(0.3, 0.7, True), (0, 1)), torch.tensor([3, 6])

    def flat(inputs, lengths):
        return torch.cat([part.detach().flatten() for part in outputs_and_gradients(machine, inputs, lengths)])

    batches = torch.randn(3, 2, 6, 5)
    expected, replay = [flat(inputs, lengths) for inputs in batches], GraphedFunction(flat)
    machine.cuda()
    found = [replay(inputs.cuda(), lengths.cuda()).cpu() for inputs in batches]
    assert all(replay._recordings.values())
    torch.testing.assert_close(found, expected, rtol=1e-2, atol=1e-3)
