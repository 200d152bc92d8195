"""Each reader against its paper's equations, and the fused machine against the plain one."""

import numpy as np
import pytest
import torch

from qa_zoo.errors import InputError
from qa_zoo.layers.backend import set_backend
from qa_zoo.layers.memory import Machine, Mixing
from qa_zoo.layers.memory.heads import address
from qa_zoo.optimization.replay import Replay
from tests.helpers import batch_of, example, reader_for
from tests.memory import naive

MACHINES = ["ntm", "ntm_hidden", "ntm_double", "ntm_coupled"]
SMALL = ["model.hidden=9", "model.slots=16", "model.slot_width=5", "model.primed=false"]
COPY = [*SMALL, "+task.form=copy", "+task.bits=3"]
BITS = [example("011 101", answer="011 101"), example("110 000 111 010 100", answer="110 000 111 010 100")]
WORDS = [example("Al ran.", "Who?", "Al"), example("Bo hid in the old shed.", "Who hid?", "Bo")]
LABELS = "+task.labels=[Al,Bo,Cy]"


@torch.no_grad()
def scaled(module, factor):
    """Larger weights make heads that differ, where the initial ones all do about the same."""
    for parameter in module.parameters():
        parameter.copy_(factor * (parameter + 0.05 * torch.randn_like(parameter)))
    return module


@pytest.mark.parametrize("backend", ["tuned", "stock"])
@pytest.mark.parametrize("variant", [*MACHINES, "ntm_double model.heads=2", "ntm_coupled model.skip=false"])
def test_each_machine_follows_its_equations(variant, backend):
    (name, *options), heads = variant.split(), 1 + ("heads=2" in variant)
    mixing = ["model.a=0.3", "model.b=0.6"] * (name != "ntm")
    reader = scaled(reader_for(BITS, f"model={name}", *options, *COPY, *mixing), 3)
    set_backend(reader, backend)
    batch = batch_of(reader, BITS).inputs
    logits, shown, loss = reader(batch), list(reader.explain(batch).values())[-heads], 0
    for row, length in enumerate(batch.lengths):
        expected, weights = zip(*naive.machine(name, reader, batch.steps[row, :length].numpy(), 0.3, 0.6), strict=True)
        np.testing.assert_allclose(naive.numbers(logits[row, :length]), expected, atol=1e-4)
        np.testing.assert_allclose(naive.numbers(shown[row, :length]), weights, atol=1e-4)
        right = np.array([list(vector) for vector in BITS[row].context.split()]) == "1"
        ones = naive.sigmoid(np.array(expected[-len(right) :]))
        loss -= np.log(np.where(right, ones, 1 - ones)).sum() / len(BITS)
    assert reader.loss(batch).item() == pytest.approx(loss, rel=1e-4)


def test_a_label_is_given_at_the_last_real_step():
    reader = reader_for(WORDS, "model=ntm", LABELS, *SMALL)
    batch = batch_of(reader, WORDS).inputs
    *_, (expected, _) = naive.machine("ntm", reader, naive.numbers(reader.embedder(batch.steps)[0, :6]), None, None)
    np.testing.assert_allclose(naive.numbers(reader(batch)[0]), expected, atol=1e-5)


def test_seq2seq_follows_its_equations():
    reader = scaled(reader_for(WORDS, "model=seq2seq", "model.hidden=7", LABELS), 2)
    batch = batch_of(reader, WORDS).inputs
    tokens, directions = naive.numbers(reader.embedder(batch.steps)[0, :6]), []
    for weights, order in zip(reader.encoder.layer.all_weights, (1, -1), strict=True):
        h = np.zeros(7)
        directions.append([h := naive.gru(weights, x, h) for x in tokens[::order]][::order])
    states, first = np.concatenate(directions, 1), np.tanh(naive.linear(reader.bridge, directions[1][0]))
    query = naive.linear(reader.query, first)
    attention = naive.softmax(
        np.concatenate([naive.linear(reader.energy, np.tanh(query + naive.linear(reader.key, h))) for h in states])
    )
    context = attention @ states
    state = naive.gru(reader.decoder.parameters(), np.concatenate([naive.numbers(reader.start), context]), first)
    expected = naive.linear(reader.output, np.concatenate([state, context]))
    np.testing.assert_allclose(naive.numbers(reader(batch)[0]), expected, atol=1e-4)
    np.testing.assert_allclose(naive.numbers(reader.explain(batch)["Attention"][0, :6]), attention, atol=1e-5)


@pytest.mark.parametrize("backend", ["tuned", "stock"])
def test_hidden_memory_that_keeps_nothing_is_the_plain_machine(backend):
    plain = scaled(reader_for(BITS, "model=ntm", *COPY), 3)
    batch, found = batch_of(plain, BITS).inputs, []
    others = [reader_for(BITS, "model=ntm_hidden", *COPY, *mixing) for mixing in (["model.a=0", "model.b=1"], [])]
    for reader in (plain, *others):
        reader.load_state_dict(plain.state_dict())
        set_backend(reader, backend)
        found.append([reader(batch), *torch.autograd.grad(reader.loss(batch), list(reader.machine.parameters()))])
    assert torch.equal(found[1][0], found[0][0])
    torch.testing.assert_close(found[1], found[0])
    assert not torch.allclose(found[2][0], found[0][0], atol=1e-3)


def outputs_and_gradients(machine, inputs, lengths):
    inputs = inputs.clone().requires_grad_()
    outputs = machine(inputs, lengths)
    loss = (outputs * torch.arange(outputs.numel(), device=inputs.device).view_as(outputs).sin()).sum()
    return [outputs, *torch.autograd.grad(loss, [inputs, *machine.parameters()])]


@pytest.mark.parametrize("heads", [1, 3])
@pytest.mark.parametrize("drivers", [None, (0,), (0, 0), (0, 1)])
def test_the_fused_form_equals_the_plain_one(drivers, heads):
    torch.manual_seed(0)
    machine = scaled(
        Machine(5, 20, 32, 7, heads, *([Mixing(0.3, 0.7, True), drivers, heads > 1] if drivers else [])), 2
    )
    with torch.no_grad():
        machine.reader.linear.bias[7:13:5] = torch.tensor([25.0, -25.0])  # A clipped strength and sharpness.
    inputs, lengths = torch.randn(11, 7, 5), torch.tensor([3, 0, 6, 1, 6, 2, 5, 4, 6, 6, 1])
    fused = outputs_and_gradients(machine, inputs, lengths)
    with torch.no_grad():
        assert torch.equal(machine(inputs, lengths), fused[0])
    set_backend(machine, "stock")
    for ours, plain in zip(fused, outputs_and_gradients(machine.double(), inputs, lengths), strict=True):
        torch.testing.assert_close(ours.double(), plain.double(), rtol=0, atol=1e-3 * plain.abs().max().item())


@pytest.mark.parametrize("backend", ["tuned", "stock"])
@pytest.mark.parametrize("extreme", ["empty", "sharp", "saturated"])
def test_nothing_becomes_nan(extreme, backend):
    torch.manual_seed(0)
    machine = Machine(3, 8, 1024, 4, 1)
    set_backend(machine, backend)
    with torch.no_grad():
        for heads in (machine.writers[0], machine.reader):
            heads.linear.weight *= 1e4 * (extreme == "saturated")
            heads.linear.bias.zero_()  # The key is zero, and so is what is added.
            heads.linear.bias[9] = 1e4 * (extreme == "sharp")  # (1 / 1024) ** 21 underflows.
            heads.start *= 1e3 * (extreme != "sharp")
    assert all(
        part.isfinite().all() for part in outputs_and_gradients(machine, torch.randn(2, 5, 3), torch.tensor([5, 2]))
    )


def test_primed_write_heads_fill_one_slot_after_another():
    reader = reader_for(BITS, "model=ntm", "model.heads=2", "+task.form=copy", "+task.bits=3")
    shown = reader.explain(batch_of(reader, BITS).inputs)
    for title, first in (("Write head 1", 1), ("Write head 2", 65)):
        weights, slots = shown[title][1, :11].max(1)
        assert (slots.tolist(), weights.min() > 0.9) == (list(range(first, first + 11)), True)


def test_addressing_a_memory_of_zeros():
    memory, emitted = torch.zeros(1, 4, 3, requires_grad=True), torch.zeros(1, 1, 9, requires_grad=True)
    weights = address(memory, emitted, torch.full((1, 1, 4), 0.25))
    assert weights.flatten().tolist() == pytest.approx([0.25] * 4)
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(weights[0, 0, 0], [memory, emitted]))


def test_the_state_is_frozen_on_padded_steps():
    machine = Machine(3, 8, 16, 4, 1, Mixing(0.5, 0.5, False), (0, 1))
    _, ended, _, last = machine.states(torch.randn(2, 4, 3), torch.tensor([2, 4]))
    for before, after in zip(*map(torch.utils._pytree.tree_leaves, (ended, last)), strict=True):
        assert torch.equal(before[0], after[0])
        assert not torch.equal(before[1], after[1])


@pytest.mark.parametrize("backend", ["tuned", "stock"])
def test_mixed_precision_leaves_the_machine_in_float32(backend):
    machine, arguments = Machine(3, 8, 16, 4, 1), (torch.randn(2, 4, 3), torch.tensor([2, 4]))
    set_backend(machine, backend)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = machine(*arguments)
    assert torch.equal(mixed, machine(*arguments))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=ntm model.slots=100", "multiple of 16"),
        ("model=ntm_hidden model.a=0.6", "more than 1"),
        ("model=ntm_hidden model.a=0.2 model.learn_mixing=true", "model.b = 1 - a"),
        ("model=ntm_double model.a=0", "second write head"),
    ],
)
def test_impossible_machines_are_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        reader_for(WORDS, *overrides.split())


@pytest.mark.gpu
def test_a_replayed_graph_gives_the_cpu_s_gradients():
    torch.manual_seed(0)
    machine, lengths = Machine(5, 20, 32, 7, 2, Mixing(0.3, 0.7, True), (0, 1)), torch.tensor([3, 6])

    def flat(inputs, lengths):
        return torch.cat([part.detach().flatten() for part in outputs_and_gradients(machine, inputs, lengths)])

    batches = torch.randn(3, 2, 6, 5)
    expected, replay = [flat(inputs, lengths) for inputs in batches], Replay(flat)
    machine.cuda()
    found = [replay(inputs.cuda(), lengths.cuda()).cpu() for inputs in batches]
    assert all(replay._recordings.values())
    torch.testing.assert_close(found, expected, rtol=1e-2, atol=1e-3)
