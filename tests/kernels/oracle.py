"""The stock layer on each sequence alone and in float64, which no mistake about padding can touch."""

import copy
from functools import partial
from itertools import pairwise

import torch

from qa_zoo.layers.recurrence import BiGRU, BiLSTM

LAYERS = {"gru": BiGRU, "lstm": BiLSTM, "separate": partial(BiLSTM, separate=True)}
TOLERANCES = {torch.float32: 1e-5, torch.float16: 3e-3, torch.bfloat16: 2e-2}


def overlapping(tensors):
    """List the pairs of names whose tensors share memory."""

    def addresses(tensor):
        last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
        return tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size()

    spans = sorted((*addresses(tensor), name) for name, tensor in tensors.items() if tensor.numel())
    return [(name, following) for (_, end, name), (start, _, following) in pairwise(spans) if start < end]


def one_by_one(stock, inputs, lengths, separate):
    """Compute the states and, for an LSTM, the final cell states."""
    hidden, has_cell_state = stock.hidden_size, isinstance(stock, torch.nn.LSTM)
    zero = 0 * (inputs.sum() + sum(p.sum() for p in stock.parameters()))  # Even an empty batch has gradients.
    states = zero + torch.zeros(*inputs.shape[:2], 2, hidden, dtype=torch.float64)
    cells = zero + torch.zeros(len(inputs), 2, hidden, dtype=torch.float64)
    readings = list(enumerate(inputs.chunk(2, -1))) if separate else [(slice(None), inputs)]
    for row, length in enumerate(lengths):
        for direction, read in readings if length else []:
            outputs, final = stock(read[row, :length])
            states[row, :length, direction] = outputs.unflatten(1, (2, hidden))[:, direction]
            if has_cell_state:
                cells[row, direction] = final[1][direction]
    return states.flatten(2), cells.flatten(1) if has_cell_state else None


def compare_with_stock(kind, hidden, lengths, dtype, device="cpu", tuned=True, tolerances=TOLERANCES):
    """Require a layer's states, cell states and gradients to match."""
    torch.manual_seed(0)
    layer, steps = LAYERS[kind](13, hidden), max(lengths) + 1
    inputs = torch.randn(len(lengths), steps, 26 if kind == "separate" else 13, requires_grad=True)
    slopes = {"states": torch.randn(len(lengths), steps, 2 * hidden), "cells": torch.randn(len(lengths), 2 * hidden)}

    def with_gradients(stock, states, cells):
        outputs = {"states": states} if cells is None else {"states": states, "cells": cells}
        sources = {"inputs": inputs, **dict(stock.named_parameters())}
        gradients = torch.autograd.grad(
            list(outputs.values()), list(sources.values()), [slopes[name].to(states) for name in outputs]
        )
        results = outputs | dict(zip(sources, gradients, strict=True))
        if stock is layer.layer:  # backward() would adopt these very tensors as `.grad`.
            assert overlapping(dict(zip(sources, gradients, strict=True))) == []
        return {name: result.detach().cpu().double() for name, result in results.items()}

    stock = copy.deepcopy(layer.layer).double()
    expected = with_gradients(stock, *one_by_one(stock, inputs.double(), lengths, kind == "separate"))

    layer.to(device).tuned = tuned
    assert layer.replayable(torch.device(device), dtype) == tuned, "the kernels are not in use"
    with torch.autocast(torch.device(device).type, dtype, enabled=dtype != torch.float32):
        encoded = layer(inputs.to(device), torch.tensor(lengths, device=device))
    assert encoded.states.dtype == dtype
    found = with_gradients(layer.layer, encoded.states, encoded.cells)

    assert found.keys() == expected.keys()
    for name, theirs in expected.items():
        assert (found[name] - theirs).norm() <= tolerances[dtype] * theirs.norm(), name
        assert not found[name][theirs == 0].any(), f"{name} should be exactly zero at padding"
