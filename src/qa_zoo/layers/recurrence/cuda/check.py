"""A trial of kernels on the device itself, since cards, drivers and Triton releases all differ."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from qa_zoo.layers.recurrence.scan import Kernels, scan
from qa_zoo.layers.recurrence.stock import packed

_STEPS, _WIDTH = 6, 16
# Faults are gross. This allows bfloat16's rounding, which PyTorch can be told to use in float32 products too.
_TOLERANCE = 0.03


def check(
    kernels: Kernels,
    cell: Callable[..., nn.RNNBase],
    device: torch.device,
    dtype: torch.dtype,
    batch: int,
    hidden: int,
) -> None:
    """Compare outputs and gradients on a ragged batch with those of the stock layer `cell` on the CPU.

    It works in any gradient or autocast mode, and leaves the global random generators alone.

    Raises:
        ArithmeticError: If they differ by more than rounding.
    """
    generator = torch.Generator().manual_seed(0)

    def noise(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator, dtype=torch.float32, device="cpu")

    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast("cpu", enabled=False),
        torch.autocast(device.type, enabled=False),
    ):
        stock = cell(_WIDTH, hidden, batch_first=True, bidirectional=True, device="meta")  # Draws no numbers.
        values = {name: noise(*p.shape) * p.shape[-1] ** -0.5 for name, p in stock.named_parameters()}
        stock.load_state_dict(values, assign=True)
        inputs, d_states = noise(batch, _STEPS, _WIDTH).requires_grad_(), noise(batch, _STEPS, 2 * hidden)
        d_cells = noise(batch, 2 * hidden)
        lengths = (_STEPS + 2 * torch.arange(batch, device="cpu")) % (_STEPS + 1)
        tuned = copy.deepcopy(stock).to(device)

        def with_gradients(layer: nn.RNNBase, states: Tensor, cells: Tensor | None) -> dict[str, Tensor]:
            outputs = {"states": states} if cells is None else {"states": states, "cell states": cells}
            slopes = [slope.to(states) for slope in (d_states, d_cells)[: len(outputs)]]
            gradients = torch.autograd.grad(list(outputs.values()), [inputs, *layer.parameters()], slopes)
            names = [f"the gradient of {name}" for name in ("the inputs", *values)]
            results = outputs | dict(zip(names, gradients, strict=True))
            return {name: result.detach().float().cpu() for name, result in results.items()}

        expected = with_gradients(stock, *packed(stock, inputs, lengths))
        found = with_gradients(tuned, *scan(tuned, inputs.to(device), lengths.to(device), kernels, dtype))

    for name, theirs in expected.items():
        error = float((found[name] - theirs).norm() / theirs.norm())
        if not error <= _TOLERANCE:  # NaN fails too.
            raise ArithmeticError(f"relative error of {error:.2g} in {name}, with {hidden} units in {dtype}")
