import pytest
import torch

from experiments.decoding import naive_search
from qa_zoo.data.text.vocabulary import END_ID
from qa_zoo.layers.backend import set_backend
from qa_zoo.layers.decoding import Phrases, beam_search
from qa_zoo.layers.decoding.attention import FusedAttention
from tests.helpers import batch_of, example, stories
from tests.readers.generative.helpers import EXAMPLES, lively

COVERED = ("model=pointer_generator", "model.layers=2", "model.coverage_from=0")
BACKENDS = pytest.mark.parametrize("backend", ["tuned", "stock"])


def gradients(reader, loss):
    return torch.autograd.grad(loss, [parameter for parameter in reader.parameters() if parameter.requires_grad])


@pytest.mark.parametrize(("fused", "hidden"), [(True, 16), (True, 11), (False, 11)])
@pytest.mark.parametrize("overrides", [COVERED, ("model=pointer_generator",), ("model=mhpgm", "model.hops=1")])
def test_the_hand_derived_gradient_is_autograds(overrides, fused, hidden, monkeypatch):
    """With the CPU's kernels and with the form that other devices run, for several phrases of each source."""
    monkeypatch.setattr(FusedAttention, "takes", lambda states: fused)
    reader = lively(*overrides, f"model.hidden={hidden}")
    chosen = [example(e.context, e.question, "x", ["the fox hid", "quolls", e.answers[0].text]) for e in EXAMPLES]
    batch, found = batch_of(reader, chosen).inputs, []
    for backend in ("tuned", "stock"):
        set_backend(reader, backend)
        scored = reader(batch).score(batch.candidates)
        found.append((scored, gradients(reader, reader.word_losses(scored).sum() + scored.copying.sum())))
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(("beam", "shortest"), [(1, 0), (1, 3), (4, 0), (4, 4)])
@torch.no_grad()
def test_batched_search_equals_one_hypothesis_at_a_time(beam, shortest):
    reader, examples, endings = lively(*COVERED, scale=0.6), [*EXAMPLES, *stories(5)], set()
    reader.decoder.gate.weight *= 0.1
    for inclination in (-4, 3, 6):  # To end.
        reader.decoder.output.bias[END_ID] = inclination
        set_backend(reader, "tuned")
        found = beam_search(reader(batch_of(reader, examples).inputs), beam, 7, shortest)
        set_backend(reader, "stock")
        for row, one in enumerate(examples):
            session = reader(batch_of(reader, [one]).inputs)
            naive = naive_search(session, beam, 7, shortest)
            phrase = Phrases(*(part[row, None, :, : len(naive.labels)] for part in found.phrases))
            assert session.labels(phrase)[0, 0].tolist() == naive.labels
            assert found.phrases.mask[row].sum() == len(naive.labels)
            assert found.finished[row] == (naive.labels[-1] == END_ID)
            scored = session.score(phrase).log_probability.sum()
            assert [found.log_probability[row], scored] == pytest.approx([naive.total] * 2, abs=1e-3)
            endings.add(bool(found.finished[row]))
    assert endings == {True, False}


@torch.no_grad()
def test_the_search_stops_when_every_source_is_done(monkeypatch):
    reader, steps = lively(*COVERED), []
    reader.decoder.output.bias[END_ID] = reader.decoder.gate.bias[0] = 50
    reader.decoder.query.register_forward_hook(lambda *_: steps.append(1))
    assert beam_search(reader(batch_of(reader, EXAMPLES).inputs), 2, 100).finished.all()
    assert len(steps) == 2


@BACKENDS
@pytest.mark.parametrize("model", [COVERED, ("model=mhpgm",)])
@pytest.mark.parametrize("odds", [-1e4, 0, 1e4])
def test_saturated_gates_unreachable_targets_and_empty_sources_give_no_nan(model, odds, backend):
    reader = lively(*model, "task.max_answer=6")
    set_backend(reader, backend)
    with torch.no_grad():
        reader.decoder.gate.bias[0] = odds
        reader.decoder.output.bias[END_ID] = -abs(odds)
    batch = batch_of(reader, [*EXAMPLES, example("", "", "the quoll"), example("hen", "", "numbat")])
    loss = reader.loss(batch.inputs)
    assert all(tensor.isfinite().all() for tensor in (loss, *gradients(reader, loss)))
    with torch.no_grad():
        assert all(0 <= item.prediction.probability <= 1 for item in reader.answer([batch]))


@torch.no_grad()
def test_candidates_are_ranked_by_their_whole_probability_with_the_passage_encoded_once():
    reader, encodings = lively("model=mhpgm"), []
    candidates = ["the fox", "hen", "the key in the shed", *(f"fox {n}" for n in range(9))]
    reader.hops[0].register_forward_hook(lambda *_: encodings.append(1))
    (answered,) = reader.answer([batch_of(reader, [example(EXAMPLES[0].context, "Who?", None, candidates)])])
    assert len(encodings) == 1
    batch = batch_of(reader, [example(EXAMPLES[0].context, "Who?", text) for text in candidates[:3]]).inputs
    totals = reader(batch).score(batch.answer).log_probability.sum((1, 2))
    shares = torch.tensor([answered.prediction.ranking[text] for text in candidates[:3]])
    torch.testing.assert_close(shares.log() - shares[0].log(), totals - totals[0], rtol=0, atol=1e-3)
