"""Plain steps over one example, from which the span, ranking and multi-hop readers' equations are written out."""

from itertools import pairwise

import torch
from torch.nn.functional import conv1d

PLAIN = ["model.hidden=6", "embedding.width=5", "model.features=[]"]


def close(ours, expected):
    torch.testing.assert_close(ours, torch.as_tensor(expected), atol=1e-4, rtol=1e-4)


def vectors(reader, text):
    return reader.embedder(text)[0, : text.lengths[0]]


def gru(module, *inputs):
    return getattr(module, "recurrence", module).layer(torch.cat(inputs, 1))[0]


def segment_slices(sizes):
    return [slice(start, end) for start, end in pairwise([0, *sizes[0].cumsum(0).tolist()]) if end > start]


def convolved(convolution, tokens):
    weight = convolution.linear.weight.unflatten(1, (convolution.window, -1)).mT
    padded = torch.nn.functional.pad(tokens.T, ((convolution.window - 1) // 2, convolution.window // 2))
    return conv1d(padded, weight, convolution.linear.bias).T
