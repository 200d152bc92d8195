"""PyTorch's own layer on packed sequences: the stock back end, and the reference that the kernels must match."""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def run_packed(
    layer: nn.RNNBase, inputs: Float[Tensor, "B T D"], lengths: Int[Tensor, " B"], separate: bool = False
) -> tuple[Float[Tensor, "B T 2H"], Float[Tensor, "B 2H"] | None]:
    """Run `layer` over the real tokens of each sequence.

    If `separate`, each direction reads its own half of the inputs.

    Returns:
        The states, which are zero at padding, and the final cell states if the layer has any.
    """
    if separate:  # A stock layer's directions share their input, so the halves pass as sequences of their own.
        states, cells = run_packed(layer, torch.cat(inputs.chunk(2, -1)), lengths.repeat(2))
        return _merge_directions(states), None if cells is None else _merge_directions(cells)
    at_least_one = lengths.clamp(min=1).cpu()  # Packing refuses empty sequences.
    packed = pack_padded_sequence(inputs, at_least_one, batch_first=True, enforce_sorted=False)
    if inputs.is_cuda:  # Autocast would run cuDNN in float16, whatever type was asked for, and with no loss scaling.
        with torch.autocast("cuda", enabled=False):
            sequences, final = layer(packed.to(dtype=next(layer.parameters()).dtype))
    else:
        sequences, final = layer(packed)
    states, _ = pad_packed_sequence(sequences, batch_first=True, total_length=inputs.shape[1])
    non_empty = (lengths > 0)[:, None]
    cells = final[1].transpose(0, 1).flatten(1) * non_empty if isinstance(final, tuple) else None
    return states * non_empty[:, None], cells


def _merge_directions(doubled: Float[Tensor, "2B ... 2H"]) -> Float[Tensor, "B ... 2H"]:
    first, second = doubled.chunk(2)
    return torch.cat([first.chunk(2, -1)[0], second.chunk(2, -1)[1]], -1)
