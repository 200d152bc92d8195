"""A linear layer with faster inference on a CPU."""

import torch
from torch import Tensor, nn

from qa_zoo.kernels.onednn import has_onednn
from qa_zoo.layers.backend import Tunable

_SMALL_PRODUCT = 1 << 22  # Below this many multiplications, compiling a oneDNN kernel for the shape does not pay.


class Linear(nn.Linear, Tunable):
    """Runs float32 inference on a CPU through oneDNN, which on AMD processors is twice as fast as MKL."""

    def forward(self, input: Tensor) -> Tensor:
        is_inference = not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
        is_supported = input.is_cpu and input.dtype == torch.float32 and has_onednn()
        if self.tuned and is_inference and is_supported and input.numel() * self.out_features > _SMALL_PRODUCT:
            return torch.ops.mkldnn._linear_pointwise(input, self.weight, self.bias, "none", [], "")
        return super().forward(input)
