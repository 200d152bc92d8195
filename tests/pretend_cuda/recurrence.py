"""Stand-ins for the Triton kernels and for cuDNN."""

import torch
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map_only

from qa_zoo.kernels.rnn.scan import BackwardResult, ForwardResult, Kernels
from tests.pretend_cuda import cells
from tests.pretend_cuda.device import OnDevice, unwrapped
from tests.pretend_cuda.graphs import PretendGraph


def as_cudnn(forward):
    """Wrap a stock layer's `forward`. Under autocast, cuDNN computes in float16 whatever type was asked for."""

    def wrapped(layer, packed):
        is_half = packed.data.is_cuda and torch.is_autocast_enabled("cuda")
        with torch.autocast("cuda", enabled=False):
            output, final = forward(layer, packed.float() if is_half else packed)
        return (output.half(), tree_map_only(torch.Tensor, torch.Tensor.half, final)) if is_half else (output, final)

    return wrapped


def _as_one_kernel(function):
    """Run a function of host tensors as one operation on the device, which a graph can record."""

    def launch(*arguments):
        with _disable_current_modes(), torch._C.DisableTorchFunction():
            return tree_map_only(
                torch.Tensor, lambda t: OnDevice(t.detach().contiguous()), function(*unwrapped(arguments))
            )

    return lambda *arguments: PretendGraph.launch(launch, arguments)


def _scan(cell, projected, recurrent, weight, bias, lengths):
    """`projected` and `recurrent` are `[B, T, 2, GH]`. The latter is zero, and there for the sake of its gradient."""
    states, previous, final_cells = [], [], []
    for direction in (0, 1):
        h = c = projected.new_zeros(len(lengths), weight.shape[2])
        steps = list(
            enumerate(zip(projected[:, :, direction].unbind(1), recurrent[:, :, direction].unbind(1), strict=True))
        )
        by_step = {}
        for t, (from_input, zero) in reversed(steps) if direction else steps:
            is_real, from_hidden = (t < lengths)[:, None], h @ weight[direction].T + zero
            if cell.has_cell_state:
                new_h, new_c, _ = cells.lstm(from_input, from_hidden, c, hidden_bias=bias[direction])
            else:
                new_h, new_c = cells.gru(from_input, from_hidden, h, hidden_bias=bias[direction])[0], c
            by_step[t] = new_h * is_real, h * is_real
            h, c = new_h.where(is_real, h), new_c.where(is_real, c)
        after, before = (torch.stack(part, 1) for part in zip(*(by_step[t] for t, _ in steps), strict=True))
        states.append(after)
        previous.append(before.flatten(0, 1))
        final_cells.append(c)
    return torch.cat(states, 2), torch.stack(previous), torch.cat(final_cells, 1)


def kernels(cell, device, dtype, hidden):
    """Stand for `rnn_cuda.kernels`. The backward pass computes the forward one again, from the inputs that it saved."""

    @_as_one_kernel
    def forward(projected, weight, bias, lengths, steps):
        assert (projected.dtype, weight.dtype, bias.dtype) == (dtype, dtype, torch.float32)
        by_step = projected.float().unflatten(0, (-1, steps))
        states, previous, final = _scan(cell, by_step, torch.zeros_like(by_step), weight.float(), bias, lengths)
        saved = torch.cat([bias[None], projected.float()])
        return ForwardResult(
            states.to(dtype), previous.to(dtype), saved, final.to(dtype) if cell.has_cell_state else None
        )

    @_as_one_kernel
    def backward(d_states, weight, lengths, previous, saved, d_cells=None):
        with torch.enable_grad():
            projected = saved[1:].unflatten(0, d_states.shape[:2]).detach().requires_grad_()
            recurrent = torch.zeros_like(projected, requires_grad=True)
            states, _, final = _scan(cell, projected, recurrent, weight.float(), saved[0], lengths)
            total = (states * d_states).sum() + (0 if d_cells is None else (final * d_cells).sum())
            d_projected, d_recurrent = (
                d.flatten(0, 1).to(dtype) for d in torch.autograd.grad(total, [projected, recurrent])
            )
        return BackwardResult(d_projected, None if cell.additive else d_recurrent.transpose(0, 1))

    return Kernels(lambda inputs, _: inputs.flatten(0, 1), forward, backward)
