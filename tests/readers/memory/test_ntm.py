"""The four machines against their papers' equations."""

import numpy as np
import pytest
import torch

from qa_zoo.errors import InputError
from qa_zoo.layers.backend import set_backend
from tests.helpers import batch_of, example, reader_for
from tests.readers.memory import naive
from tests.readers.memory.helpers import LABELS, WORDS, scaled

MACHINES = ["ntm", "ntm_hidden", "ntm_double", "ntm_coupled"]
SMALL = ["model.hidden=9", "model.slots=16", "model.slot_width=5", "model.primed=false"]
COPY = [*SMALL, "+task.form=copy", "+task.bits=3"]
BITS = [example("011 101", answer="011 101"), example("110 000 111 010 100", answer="110 000 111 010 100")]


@pytest.mark.parametrize("backend", ["tuned", "stock"])
@pytest.mark.parametrize("variant", [*MACHINES, "ntm_double model.heads=2", "ntm_coupled model.skip=false"])
def test_each_machine_follows_its_equations(variant, backend):
    name, *options = variant.split()
    heads = 2 if "heads=2" in variant else 1
    mixing = [] if name == "ntm" else ["model.a=0.3", "model.b=0.6"]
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


def test_primed_write_heads_fill_one_slot_after_another():
    reader = reader_for(BITS, "model=ntm", "model.heads=2", "+task.form=copy", "+task.bits=3")
    shown = reader.explain(batch_of(reader, BITS).inputs)
    for title, first in (("Write head 1", 1), ("Write head 2", 65)):
        weights, slots = shown[title][1, :11].max(1)
        assert (slots.tolist(), weights.min() > 0.9) == (list(range(first, first + 11)), True)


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
