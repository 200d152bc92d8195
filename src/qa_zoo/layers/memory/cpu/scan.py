"""Between PyTorch and the kernels: arranging the weights, and the buffers that the time loop fills."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from qa_zoo.layers.memory.cpu import loop
from qa_zoo.layers.memory.cpu.addressing import ACTIVATIONS, STAGES, WEIGHTS
from qa_zoo.layers.memory.cpu.loop import Plan, Tape
from qa_zoo.layers.recurrence.cpu.layout import launch, panels
from qa_zoo.layers.recurrence.cpu.simd import LANES, ROWS, VECTORS

if TYPE_CHECKING:
    from qa_zoo.layers.memory.machine import Machine

_MOST_STAGES = 3  # Always passing as many lets one compiled loop serve every machine.
_PANEL = VECTORS * LANES


def scan(machine: "Machine", inputs: Tensor, lengths: Tensor) -> Tensor:
    """Do what `Machine.forward` does."""
    start, size, heads = machine.start(1), inputs.shape[2], len(machine.reader.start)
    plan = Plan(
        heads, machine.hidden, size, size + start.reads.shape[1], int(machine.skip), int(torch.is_grad_enabled())
    )
    mixing = torch.zeros(2) if machine.mixing is None else machine.mixing()
    first = torch.cat(start.memories).mT, torch.cat(start.weights, 1)[0], start.reads[0]
    return _Scan.apply(plan, lengths, inputs, mixing, *first, *_stages(machine))


def _stages(machine: "Machine") -> list[Tensor]:
    """Give each stage's weights as they meet the bus, with the bias as a last column. Spare units stay at zero."""
    hidden, spare, stages = machine.hidden, -machine.hidden % LANES, []
    layers: list[Any] = list(machine.controller)
    for number, layer in enumerate(layers):
        below = pad(layer.weight_ih, (0, spare)) if number else layer.weight_ih
        whole = torch.cat([below, layer.weight_hh, (layer.bias_ih + layer.bias_hh)[:, None]], 1)
        stages.append(pad(whole.unflatten(0, (4, hidden)), (0, 0, 0, spare)).flatten(0, 1))

    top, units, maps = len(layers) - 1, hidden + spare, []
    groups: list[Any] = [*machine.writers, machine.reader]
    for heads, driver in zip(groups, (*machine.drivers, top), strict=True):
        weight = pad(heads.linear.weight, (driver * units, (top - driver) * units))
        maps.append(torch.cat([weight, heads.linear.bias[:, None]], 1))
    return [*stages, pad(torch.cat(maps), (0, 0, 0, -sum(map(len, maps)) % LANES))]


def _run(
    kernel: Callable[..., None], lengths: Tensor, plan: Plan, tape: Tape, factors: list[Tensor], *tensors: Tensor
) -> None:
    matrices = [panels(factor[None])[0].numpy() for factor in factors]
    matrices += matrices[-1:] * (_MOST_STAGES - len(matrices))
    launch(kernel, lengths, (plan, Tape(*(part.detach().numpy() for part in tape)), tuple(matrices)), tensors)


def _for_tiles(lengths: Tensor, plan: Plan, stages: Sequence[Tensor]) -> Tensor:
    """Make each tile's bus, and its operand and product, all wide enough for any stage."""
    width = plan.layers_at + max(max(stage.shape) for stage in stages) + _PANEL
    return torch.zeros(3, math.ceil(len(lengths) / ROWS), ROWS, width + -width % LANES)


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        plan: Plan,
        lengths: Tensor,
        inputs: Tensor,
        mixing: Tensor,
        memories: Tensor,
        weights: Tensor,
        reads: Tensor,
        *stages: Tensor,
    ) -> Tensor:
        rows = 1 + (int(lengths.sum()) if plan.saving else len(lengths))
        layers, units, (heads, slots) = len(stages) - 1, len(stages[0]) // 4, weights.shape
        tape = Tape(
            mixing,
            operands=torch.ones(len(stages), rows, max(stage.shape[1] for stage in stages)),  # 1 meets the bias.
            cells=torch.empty(rows, layers, units),
            gates=torch.empty(rows, layers, 5 * units),
            emitted=torch.empty(rows, len(ACTIVATIONS), len(stages[-1])),
            memories=torch.empty(rows, *memories.shape),
            traces=torch.empty(rows, heads, len(STAGES), slots + LANES),
        )
        tape.cells[-1], tape.memories[-1], tape.traces[-1, :, WEIGHTS, :slots] = 0, memories, weights
        buses, operands, products = _for_tiles(lengths, plan, stages)
        buses[..., plan.reads_at : plan.layers_at] = reads
        biases = torch.nn.utils.rnn.pad_sequence([stage[:, -1] for stage in stages], batch_first=True)
        outputs = torch.zeros(*inputs.shape[:2], plan.hidden + len(reads))
        factors = [stage[:, :-1].T for stage in stages]
        _run(
            loop.forward, lengths, plan, tape, factors, inputs.contiguous(), biases, outputs, buses, operands, products
        )
        ctx.plan = plan
        ctx.save_for_backward(lengths, *tape, *stages)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        plan, (lengths, *saved), count = ctx.plan, ctx.saved_tensors, len(Tape._fields)
        tape, stages, batch = Tape(*saved[:count]), saved[count:], len(lengths)
        (rows, _, width, slots), learns_mixing = tape.memories.shape, ctx.needs_input_grad[3]

        d_inputs = torch.zeros(*d_outputs.shape[:2], plan.reads_at)
        d_products = torch.empty(len(stages), rows - 1, max(map(len, stages)))
        d_buses, operands, products = _for_tiles(lengths, plan, stages)
        d_cells, d_memories = (torch.zeros(batch, *part.shape[1:]) for part in (tape.cells, tape.memories))
        d_weights, d_mixing = torch.zeros(batch, tape.traces.shape[1], slots), torch.zeros(batch, 2 * learns_mixing)
        gradients = d_outputs.contiguous(), d_inputs, d_products, d_buses, d_cells, d_memories, d_weights, d_mixing
        spare = torch.empty(len(d_buses), width, slots), torch.empty(len(d_buses), 2, slots + LANES)
        factors = [stage[:, :-1] for stage in stages]
        _run(loop.backward, lengths, plan, tape, factors, *gradients, operands, products, *spare)

        d_stages = []
        for stage, d_product, operand in zip(stages, d_products, tape.operands, strict=True):
            d_stages.append(d_product[:, : len(stage)].T @ operand[:-1, : stage.shape[1]])
        d_reads = d_buses[..., plan.reads_at : plan.layers_at].sum((0, 1))
        d_first = None, d_weights.sum(0), d_reads
        return None, None, d_inputs, d_mixing.sum(0) if learns_mixing else None, *d_first, *d_stages
