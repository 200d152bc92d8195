"""The entry point: packs the weights, allocates the buffers that the loop fills, and joins it to autograd."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from qa_zoo.kernels.cpu.launch import Kernel, launch, pack_panels
from qa_zoo.kernels.cpu.simd import LANES, ROWS, VECTORS
from qa_zoo.kernels.ntm_cpu import loop
from qa_zoo.kernels.ntm_cpu.addressing import ACTIVATIONS, STAGES, WEIGHTS
from qa_zoo.kernels.ntm_cpu.loop import Layout, Tape

_MOST_STAGES = 3  # Always passing as many lets one compiled loop serve every machine.
_PANEL = VECTORS * LANES


class ControllerWeights(NamedTuple):
    """One LSTM layer, with its two biases summed."""

    weight_ih: Tensor
    weight_hh: Tensor
    bias: Tensor


class HeadWeights(NamedTuple):
    """The linear map from the output of controller layer `layer` to the parameters of some heads."""

    weight: Tensor
    bias: Tensor
    layer: int


def scan(
    inputs: Float[Tensor, "B T D"],
    lengths: Int[Tensor, " B"],
    controller: Sequence[ControllerWeights],
    heads: Sequence[HeadWeights],
    *,
    skip: bool,
    mixing: Float[Tensor, "2"],
    memories: Float[Tensor, "memories N W"],
    weights: Float[Tensor, "all_heads N"],
    reads: Float[Tensor, " K*W"],
) -> Float[Tensor, "B T H+K*W"]:
    """Run a machine over a batch. A step's output is the top layer's output and the read vectors, or zero at padding.

    Args:
        inputs: In float32.
        lengths: Of the sequences.
        controller: One or two layers, from the bottom up.
        heads: Each memory's write heads, and then the read heads.
        skip: Whether the second layer also gets the first layer's input.
        mixing: a and b in `second = a * second + b * first`; unused with one memory.
        memories: The initial memories, which get no gradient.
        weights: Each head's initial weights.
        reads: The initial read vectors.
    """
    hidden, width = controller[0].weight_hh.shape[1], inputs.shape[2]
    count = len(weights) // len(heads)
    layout = Layout(count, hidden, width, width + len(reads), int(skip), int(torch.is_grad_enabled()))
    return _Scan.apply(layout, lengths, inputs, mixing, memories.mT, weights, reads, *_stages(controller, heads))


def _stages(controller: Sequence[ControllerWeights], heads: Sequence[HeadWeights]) -> list[Tensor]:
    """Give each stage's matrix, with the bias as a last column and the units padded to whole SIMD vectors."""
    hidden = controller[0].weight_hh.shape[1]
    padding, stages = -hidden % LANES, []
    for number, (weight_ih, weight_hh, bias) in enumerate(controller):
        if number > 0:  # It reads the padded output of the layer below.
            weight_ih = pad(weight_ih, (0, padding))
        joined = torch.cat([weight_ih, weight_hh, bias[:, None]], 1)
        stages.append(pad(joined.unflatten(0, (4, hidden)), (0, 0, 0, padding)).flatten(0, 1))

    top, units = len(controller) - 1, hidden + padding
    maps = [
        torch.cat([pad(weight, (layer * units, (top - layer) * units)), bias[:, None]], 1)
        for weight, bias, layer in heads
    ]
    return [*stages, pad(torch.cat(maps), (0, 0, 0, -sum(map(len, maps)) % LANES))]


def _run(kernel: Kernel, lengths: Tensor, layout: Layout, tape: Tape, unpacked: list[Tensor], *tensors: Tensor) -> None:
    matrices = [pack_panels(matrix[None])[0].numpy() for matrix in unpacked]
    matrices += matrices[-1:] * (_MOST_STAGES - len(matrices))
    launch(kernel, lengths, (layout, Tape(*(part.detach().numpy() for part in tape)), tuple(matrices)), tensors)


def _tile_buffers(lengths: Tensor, layout: Layout, stages: Sequence[Tensor]) -> Tensor:
    """Make each tile's bus, and its operand and product, all wide enough for any stage."""
    width = layout.layers_at + max(max(stage.shape) for stage in stages) + _PANEL
    return torch.zeros(3, math.ceil(len(lengths) / ROWS), ROWS, width + -width % LANES)


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        layout: Layout,
        lengths: Tensor,
        inputs: Tensor,
        mixing: Tensor,
        memories: Tensor,
        weights: Tensor,
        reads: Tensor,
        *stages: Tensor,
    ) -> Tensor:
        rows = 1 + (int(lengths.sum()) if layout.needs_grad else len(lengths))
        layers, units, (heads, slots) = len(stages) - 1, len(stages[0]) // 4, weights.shape
        tape = Tape(
            mixing,
            operands=torch.ones(len(stages), rows, max(stage.shape[1] for stage in stages)),  # 1 for the bias.
            cells=torch.empty(rows, layers, units),
            gates=torch.empty(rows, layers, 5 * units),
            emitted=torch.empty(rows, len(ACTIVATIONS), len(stages[-1])),
            memories=torch.empty(rows, *memories.shape),
            traces=torch.empty(rows, heads, len(STAGES), slots + LANES),
        )
        tape.cells[-1], tape.memories[-1], tape.traces[-1, :, WEIGHTS, :slots] = 0, memories, weights
        buses, operands, products = _tile_buffers(lengths, layout, stages)
        buses[..., layout.reads_at : layout.layers_at] = reads
        biases = torch.nn.utils.rnn.pad_sequence([stage[:, -1] for stage in stages], batch_first=True)
        outputs = torch.zeros(*inputs.shape[:2], layout.hidden + len(reads))
        unpacked = [stage[:, :-1].T for stage in stages]
        _run(
            loop.forward,
            lengths,
            layout,
            tape,
            unpacked,
            inputs.contiguous(),
            biases,
            outputs,
            buses,
            operands,
            products,
        )
        ctx.layout = layout
        ctx.save_for_backward(lengths, *tape, *stages)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        layout, (lengths, *saved), count = ctx.layout, ctx.saved_tensors, len(Tape._fields)
        tape, stages, batch = Tape(*saved[:count]), saved[count:], len(lengths)
        (rows, _, width, slots), learns_mixing = tape.memories.shape, ctx.needs_input_grad[3]

        d_inputs = torch.zeros(*d_outputs.shape[:2], layout.reads_at)
        d_products = torch.empty(len(stages), rows - 1, max(map(len, stages)))
        d_buses, operands, products = _tile_buffers(lengths, layout, stages)
        d_cells, d_memories = (torch.zeros(batch, *part.shape[1:]) for part in (tape.cells, tape.memories))
        d_weights, d_mixing = (
            torch.zeros(batch, tape.traces.shape[1], slots),
            torch.zeros(batch, 2 if learns_mixing else 0),
        )
        gradients = d_outputs.contiguous(), d_inputs, d_products, d_buses, d_cells, d_memories, d_weights, d_mixing
        scratch = torch.empty(len(d_buses), width, slots), torch.empty(len(d_buses), 2, slots + LANES)
        unpacked = [stage[:, :-1] for stage in stages]
        _run(loop.backward, lengths, layout, tape, unpacked, *gradients, operands, products, *scratch)

        d_stages = []
        for stage, d_product, operand in zip(stages, d_products, tape.operands, strict=True):
            d_stages.append(d_product[:, : len(stage)].T @ operand[:-1, : stage.shape[1]])
        d_reads = d_buses[..., layout.reads_at : layout.layers_at].sum((0, 1))
        d_initial = None, d_weights.sum(0), d_reads
        return None, None, d_inputs, d_mixing.sum(0) if learns_mixing else None, *d_initial, *d_stages
