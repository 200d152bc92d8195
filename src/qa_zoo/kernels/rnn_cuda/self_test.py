"""A self-test of the kernels on the device itself, since GPUs, drivers and Triton releases all differ."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from qa_zoo.kernels.rnn.reference import run_packed
from qa_zoo.kernels.rnn.scan import Kernels, scan

_STEPS, _WIDTH = 6, 16
# A broken kernel is far off. This allows bfloat16's rounding, which PyTorch can be told to use in float32 products too.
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

    def random(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator, dtype=torch.float32, device="cpu")

    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast("cpu", enabled=False),
        torch.autocast(device.type, enabled=False),
    ):
        stock = cell(_WIDTH, hidden, batch_first=True, bidirectional=True, device="meta")  # Draws no numbers.
        values = {name: random(*p.shape) * p.shape[-1] ** -0.5 for name, p in stock.named_parameters()}
        stock.load_state_dict(values, assign=True)
        inputs, d_states = random(batch, _STEPS, _WIDTH).requires_grad_(), random(batch, _STEPS, 2 * hidden)
        d_cells = random(batch, 2 * hidden)
        lengths = (_STEPS + 2 * torch.arange(batch, device="cpu")) % (_STEPS + 1)
        tuned = copy.deepcopy(stock).to(device)

        def with_gradients(layer: nn.RNNBase, states: Tensor, cells: Tensor | None) -> dict[str, Tensor]:
            outputs = {"states": states} if cells is None else {"states": states, "cell states": cells}
            d_outputs = [d_output.to(states) for d_output in (d_states, d_cells)[: len(outputs)]]
            gradients = torch.autograd.grad(list(outputs.values()), [inputs, *layer.parameters()], d_outputs)
            names = [f"the gradient of {name}" for name in ("the inputs", *values)]
            results = outputs | dict(zip(names, gradients, strict=True))
            return {name: result.detach().float().cpu() for name, result in results.items()}

        expected = with_gradients(stock, *run_packed(stock, inputs, lengths))
        found = with_gradients(tuned, *scan(tuned, inputs.to(device), lengths.to(device), kernels, dtype))

    for name, reference in expected.items():
        error = float((found[name] - reference).norm() / reference.norm())
        if not error <= _TOLERANCE:  # NaN fails too.
            raise ArithmeticError(f"relative error of {error:.2g} in {name}, with {hidden} units in {dtype}")
