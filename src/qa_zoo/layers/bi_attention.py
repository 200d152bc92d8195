"""BiDAF's trilinear attention (Seo et al. 2017). For two long sequences, the matrix of scores is never stored."""

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from qa_zoo.layers.attention import attend, masked
from qa_zoo.layers.backend import Tunable
from qa_zoo.layers.segments import select_rows

_MAX_STORED_KEYS = 128  # Up to this many keys, the scores take less memory than the states and are simply stored.
_BLOCK_SIZE = {"cpu": 1 << 19, "cuda": 1 << 27}


class Similarity(Tunable):
    """S_ij = w1·x_i + w2·y_j + (w3 ⊙ x_i)·y_j, which is w1·x_i + `queries`(x)_i·y_j.

    Args:
        width: The size of x and of y.
        rows: Whether there is a w1. Only `bi_attend` uses it: it cannot change a softmax over j.
    """

    def __init__(self, width: int, *, rows: bool = True) -> None:
        super().__init__()
        bound = width**-0.5
        self.w1 = nn.Parameter(torch.empty(width).uniform_(-bound, bound)) if rows else None
        self.w2 = nn.Parameter(torch.empty(width).uniform_(-bound, bound))
        self.w3 = nn.Parameter(torch.empty(width).uniform_(bound, 1))  # Positive, as in Yang et al. 2018.

    def queries(self, x: Float[Tensor, "B T H"]) -> Float[Tensor, "B T H"]:
        """Give the vectors whose dot products with y are the scores, up to a constant in each row."""
        return torch.addcmul(self.w2.to(x.dtype), self.w3.to(x.dtype), x)

    def fused(self, y: Tensor) -> bool:
        """Tell whether attention over `y` is worth computing in blocks."""
        return self.tuned and y.shape[1] > _MAX_STORED_KEYS


def attend_by(
    similarity: Similarity, x: Float[Tensor, "B T H"], y: Float[Tensor, "B Q H"], y_mask: Bool[Tensor, "B Q"]
) -> Float[Tensor, "B T H"]:
    """Give a_i = Σ_j softmax_j(S_ij) y_j."""
    queries = similarity.queries(x)
    if not similarity.fused(y):
        return attend(queries, y, y_mask)
    bias = masked(y.new_zeros(y_mask.shape), y_mask)[:, None, None]
    return scaled_dot_product_attention(queries[:, None], y[:, None], y[:, None], bias, scale=1.0).squeeze(1)


def bi_attend(
    similarity: Similarity,
    x: Float[Tensor, "B T H"],
    y: Float[Tensor, "B Q H"],
    x_mask: Bool[Tensor, "B T"],
    y_mask: Bool[Tensor, "B Q"],
) -> tuple[Float[Tensor, "B T H"], Float[Tensor, "B 1 H"]]:
    """Give a as `attend_by` does, and g = Σ_i softmax_i(max_j S_ij) x_i."""
    queries = similarity.queries(x)
    if similarity.fused(y):
        attended = attend_by(similarity, x, y, y_mask)
        best_keys = select_rows(y, _best_keys(queries, y, y_mask))
        row_maxima = (queries * best_keys).sum(2, dtype=torch.float32)
    else:
        scores = masked(queries @ y.mT, y_mask[:, None])
        attended, row_maxima = scores.softmax(2) @ y, scores.max(2).values.float()
    row_maxima = row_maxima if similarity.w1 is None else row_maxima + x @ similarity.w1
    return attended, masked(row_maxima, x_mask).softmax(1)[:, None].to(x.dtype) @ x


@torch.no_grad()
def _best_keys(
    queries: Float[Tensor, "B T H"], y: Float[Tensor, "B Q H"], y_mask: Bool[Tensor, "B Q"]
) -> Int[Tensor, "B T"]:
    """Find each query's highest-scoring key, in blocks. Padding copies the first key, so it never wins."""
    y = torch.where(y_mask[..., None], y, y[:, :1])
    rows = max(1, _BLOCK_SIZE.get(y.device.type, 1 << 24) // y.shape[1])
    examples = max(1, rows // queries.shape[1])
    groups = zip(queries.split(examples), y.split(examples), strict=True)
    best = torch.cat([torch.cat([_argmax(part @ keys.mT) for part in own.split(rows, 1)], 1) for own, keys in groups])
    return best * y_mask.gather(1, best)


def _argmax(scores: Tensor) -> Tensor:
    """NumPy's is vectorised, and PyTorch's is not on the CPU."""
    return torch.from_numpy(scores.float().numpy().argmax(-1)) if scores.is_cpu else scores.argmax(-1)
