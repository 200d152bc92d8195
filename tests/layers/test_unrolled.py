"""The decoder's hand-written backward pass, with the CPU's fused attention and with the form that other devices run."""

import pytest
import torch

from qa_zoo.layers.decoding.attention import FusedAttention
from qa_zoo.layers.decoding.unrolled import Unrolled
from tests.helpers import batch_of, reader_for, stories

STEPS, BATCH, PHRASES, TOKENS, UNITS, WIDTH = 5, 6, 2, 9, 16, 24


def decoder_inputs():
    """Arguments for two layers with coverage, scaled so that no activation saturates."""
    shapes = {
        "keys": (BATCH, TOKENS, WIDTH),
        "values": (BATCH, TOKENS, WIDTH),
        "vector": (WIDTH,),
        "cover": (WIDTH,),
        "w_query": (WIDTH, 2 * UNITS),
        "hidden": (BATCH, PHRASES, 2, UNITS),
        "cell": (BATCH, PHRASES, 2, UNITS),
        "projected_1": (STEPS, BATCH, PHRASES, 4 * UNITS),
        "weight_1": (4 * UNITS, UNITS + WIDTH),
        "projected_2": (STEPS, BATCH, PHRASES, 4 * UNITS),
        "weight_2": (4 * UNITS, 2 * UNITS),
    }
    return {name: (0.3 * torch.randn(shape)).requires_grad_() for name, shape in shapes.items()}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("fused", [True, False])
def test_bfloat16_gives_nearly_the_same_gradients(fused, seed, monkeypatch):
    """Every output gets a random gradient, so no input's is a small difference of large terms, whatever the seed."""
    monkeypatch.setattr(FusedAttention, "takes", lambda states: fused)
    torch.manual_seed(seed)
    inputs, lengths = decoder_inputs(), torch.randint(1, TOKENS + 1, (BATCH,)).expand(STEPS, -1)

    def run(dtype):
        keys, values, *others = inputs.values()
        *states, scores = Unrolled.apply(lengths, True, keys.to(dtype), values.to(dtype), *others)
        return [*states, scores * (torch.arange(TOKENS) < lengths[..., None, None])]

    exact, rounded = run(torch.float32), run(torch.bfloat16)
    d_outputs = [torch.randn_like(output) for output in exact]
    expected, found = (torch.autograd.grad(outputs, list(inputs.values()), d_outputs) for outputs in (exact, rounded))
    for name, ours, reference in zip(inputs, found, expected, strict=True):
        assert 0 < (ours - reference).norm() < 0.05 * reference.norm(), name


@pytest.mark.parametrize("fused", [True, False])
def test_a_whole_generator_under_autocast_gives_nearly_the_same_gradient(fused, monkeypatch):
    monkeypatch.setattr(FusedAttention, "takes", lambda states: fused)
    examples, sizes = stories(4), ["model.hidden=8", "embedding.width=6", "model.layers=2"]
    reader = reader_for(examples, "model=pointer_generator", "model.coverage_from=0", *sizes)
    batch, learned = batch_of(reader, examples).inputs, [p for p in reader.parameters() if p.requires_grad]
    for _ in range(5):
        for parameter in learned:
            torch.nn.init.normal_(parameter, std=0.3)
        with torch.autocast("cpu", torch.bfloat16):
            rounded = reader.loss(batch)
        found, expected = (
            torch.nn.utils.parameters_to_vector(g.contiguous() for g in torch.autograd.grad(loss, learned))
            for loss in (rounded, reader.loss(batch))
        )
        assert 0 < (found - expected).norm() < 0.05 * expected.norm()
