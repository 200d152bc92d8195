import pytest
import torch

from qa_zoo.layers.recurrence import BiGRU, BiLSTM, Kernels, Recurrence

both_cells = pytest.mark.parametrize("kind", [BiGRU, BiLSTM])


@both_cells
def test_two_backward_passes_give_twice_the_gradient(kind):
    torch.manual_seed(0)
    layer, inputs = kind(8, 32), torch.randn(2, 3, 8)
    once = torch.autograd.grad(layer.layer(inputs)[0].sum(), list(layer.parameters()))
    for _ in range(2):
        layer(inputs, torch.tensor([3, 3])).states.sum().backward()
    for parameter, gradient in zip(layer.parameters(), once, strict=True):
        torch.testing.assert_close(parameter.grad, 2 * gradient, rtol=1e-4, atol=1e-5)


def test_a_new_cell_needs_only_its_loop():
    """The kernels here return plain tuples, and read sequences of one token."""

    def forward(projected, weight, bias, lengths, steps):
        states = (projected + bias).tanh()
        return states.flatten(1)[:, None].clone(), torch.zeros_like(states).transpose(0, 1), states

    def backward(d_states, weight, lengths, previous, saved):
        d_gates = d_states.view_as(saved) * (1 - saved**2)
        return d_gates, d_gates.transpose(0, 1)

    class Elman(Recurrence):
        def kernels(self, device, dtype):
            return Kernels(lambda inputs, _: inputs.flatten(0, 1), forward, backward)

    layer, inputs = Elman(torch.nn.RNN(4, 6, batch_first=True, bidirectional=True)), torch.randn(3, 1, 4)
    ours, theirs = layer(inputs, torch.ones(3)).states, layer.layer(inputs)[0]
    results = [(states, *torch.autograd.grad(states.sum(), list(layer.parameters()))) for states in (ours, theirs)]
    torch.testing.assert_close(*results)


@both_cells
def test_final_states_without_gradients_are_those_of_stock(kind):
    layer, inputs = kind(4, 6).requires_grad_(False), torch.randn(2, 5, 4)
    encoded, final = layer(inputs, torch.tensor([5, 2])), layer.layer(inputs[1, :2])[1]
    if kind is BiLSTM:
        final, cells = final
        torch.testing.assert_close(encoded.cells[1], cells.flatten())
    torch.testing.assert_close(encoded.final_states()[1], final.flatten())


@both_cells
def test_a_type_without_kernels_gets_the_stock_layer(kind):
    layer, inputs = kind(4, 6).double(), torch.randn(2, 5, 4, dtype=torch.float64)
    torch.testing.assert_close(layer(inputs, torch.tensor([5, 5])).states, layer.layer(inputs)[0])


def test_a_very_long_sequence_keeps_less_for_the_same_gradient(monkeypatch):
    layer, inputs, lengths = BiGRU(4, 16), torch.randn(1, 50, 4), torch.tensor([50])

    def gradients_and_kept():
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t.numel()) or t, lambda t: t):
            states = layer(inputs, lengths).states
        return torch.autograd.grad(states.sum(), list(layer.parameters())), sum(kept)

    plain, kept = gradients_and_kept()
    monkeypatch.setattr("qa_zoo.layers.recurrence._CHECKPOINTED_LENGTH", 49)
    recomputed, less = gradients_and_kept()
    torch.testing.assert_close(recomputed, plain, rtol=0, atol=0)
    assert less < kept / 10
