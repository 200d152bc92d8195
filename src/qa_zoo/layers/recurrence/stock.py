"""The stock back end: PyTorch's own layer on packed sequences. It is the oracle for the others."""

from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def packed(layer: nn.RNNBase, inputs: Float[Tensor, "B T D"], lengths: Int[Tensor, " B"]) -> Float[Tensor, "B T 2H"]:
    """Run `layer` over the real tokens of each sequence; states are zero elsewhere."""
    at_least_one = lengths.clamp(min=1).cpu()  # Packing refuses empty sequences.
    sequences = pack_padded_sequence(inputs, at_least_one, batch_first=True, enforce_sorted=False)
    states, _ = pad_packed_sequence(layer(sequences)[0], batch_first=True, total_length=inputs.shape[1])
    return states * (lengths > 0)[:, None, None]
