"""Every trainable reader trains alike on both back ends, in a plain PyTorch loop."""

import pytest
import torch

from qa_zoo.config.compose import choices, compose
from qa_zoo.layers.backend import set_backend
from qa_zoo.layers.decoding.attention import FusedAttention
from qa_zoo.layers.memory import Machine
from qa_zoo.runs.model import is_trainable
from tests.helpers import batch_of, reader_for
from tests.kernels.oracle import overlapping
from tests.readers.families import family_of

READERS = [f"model={name}" for name in choices("model") if is_trainable(compose([f"model={name}"]))]
READERS += [
    "model=gated_attention embedding.characters=true",
    "model=pointer_generator model.layers=2 model.coverage_from=0",
    "model=multitask_summarizer model.mixing=2:1:1",
    "model=multitask_summarizer model.mixing=2:1:1 model.sharing=hard",
    "model=ntm_coupled model.learn_mixing=true",
]
MAX_NORM = 0.01


@pytest.fixture
def build(variant, tiny_transformers):
    """Make the same small reader at each call, with two batches."""
    given = variant.split()
    family = family_of(given[0].removeprefix("model="))
    overrides = family.completed(given, tiny_transformers)
    if "hidden" in compose(overrides)["model"]:
        overrides.append("model.hidden=16")  # Whole SIMD vectors: padding the units would copy every gradient.
    if family.__name__.endswith("generative"):
        overrides.append("model.dropout=0")  # The two decoders draw their dropout masks in different orders.
    examples = family.examples(overrides)

    def build(backend):
        reader = reader_for(examples, *overrides).train()
        set_backend(reader, backend)
        with torch.no_grad():  # What starts at zero would hide the gradients behind it.
            for parameter in reader.parameters():
                parameter += 0.01 * torch.randn_like(parameter)
        return reader, [batch_of(reader, half).inputs for half in (examples[::2], examples[1::2])]

    return build


def gradients(reader):
    return {name: parameter.grad for name, parameter in reader.named_parameters() if parameter.grad is not None}


def train(reader, batches):
    """Take three steps, each with accumulation and clipping. Give each step's norm and clipped gradients."""
    optimizer, steps = torch.optim.SGD(reader.parameters(), lr=3, momentum=0.9), []
    for step in range(3):
        optimizer.zero_grad(set_to_none=step != 1)
        for batch in batches:
            reader.loss(batch).backward()
        norm = torch.nn.utils.clip_grad_norm_(reader.parameters(), MAX_NORM)
        steps.append((norm.item(), {name: gradient.clone() for name, gradient in gradients(reader).items()}))
        optimizer.step()
    return steps


@pytest.mark.slow
@pytest.mark.parametrize("variant", READERS)
def test_tuned_equals_stock_through_accumulation_clipping_and_optimizer_steps(build):
    results = {}
    for backend in ("tuned", "stock"):
        reader, batches = build(backend)
        results[backend] = train(reader, batches), dict(reader.named_parameters())
    (tuned_steps, tuned_weights), (stock_steps, stock_weights) = results.values()

    for (tuned_norm, tuned), (stock_norm, stock) in zip(tuned_steps, stock_steps, strict=True):
        assert tuned_norm == pytest.approx(stock_norm, rel=1e-3)
        assert stock_norm > MAX_NORM
        assert tuned.keys() == stock.keys()
        for name in stock:
            assert (tuned[name] - stock[name]).norm() <= 1e-2 * stock[name].norm() + 1e-5 * MAX_NORM, name
    torch.testing.assert_close(tuned_weights, stock_weights, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("dtype", "cpu_kernels"),
    [
        pytest.param(torch.float32, True, id="float32"),
        pytest.param(torch.bfloat16, True, id="bfloat16", marks=pytest.mark.slow),
        pytest.param(torch.float32, False, id="the decoder and the memory as on a GPU", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("variant", READERS)
def test_each_gradient_has_memory_of_its_own(build, dtype, cpu_kernels, monkeypatch):
    """The recurrent layers' CUDA kernels get this check in `tests/kernels`."""
    if not cpu_kernels:
        monkeypatch.setattr(FusedAttention, "takes", lambda states: False)
        monkeypatch.setattr(Machine, "_fused_forward", Machine._reference_forward)
    reader, (batch, _) = build("tuned")

    def backward():
        reader.zero_grad()
        with torch.autocast("cpu", dtype, enabled=dtype != torch.float32):
            loss = reader.loss(batch)
        loss.backward()
        return gradients(reader)

    first, second = backward(), backward()  # A buffer that is reused would be in both.
    tensors = {**first, **{f"{name} again": gradient for name, gradient in second.items()}}
    tensors |= {f"{name} itself": tensor for name, tensor in (*reader.named_parameters(), *reader.named_buffers())}
    assert first
    assert overlapping(tensors) == []
