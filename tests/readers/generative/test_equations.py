"""Each generator against its paper's equations, written out for one example and one step at a time."""

import pytest
import torch
from torch import cat

from qa_zoo.data.text.tokenizer import words
from qa_zoo.data.text.vocabulary import BEGIN, BEGIN_ID, END, UNKNOWN_ID, UNKNOWN_SLOTS
from tests.helpers import batch_of, write
from tests.readers.generative.helpers import EXAMPLES, lively

pytestmark = pytest.mark.usefixtures("no_gradients")


@pytest.fixture
def no_gradients():
    with torch.no_grad():
        yield


def lstm(layer, x, h, m, suffix=""):
    w_x, w_h, b_x, b_h = (getattr(layer, name + suffix) for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"))
    i, f, g, o = (w_x @ x + b_x + w_h @ h + b_h).chunk(4)
    m = f.sigmoid() * m + i.sigmoid() * g.tanh()
    return o.sigmoid() * m.tanh(), m


def one_way(recurrence, inputs, backward):
    h = m = torch.zeros(recurrence.width // 2)
    states = []
    for x in inputs.flip(0) if backward else inputs:
        h, m = lstm(recurrence.layer, x, h, m, "_l0_reverse" if backward else "_l0")
        states.append(h)
    return torch.stack(states[::-1] if backward else states), h, m


def both_ways(recurrence, inputs):
    return cat([one_way(recurrence, inputs, backward)[0] for backward in (False, True)], 1)


def similarities(similarity, xs, ys):
    w1 = torch.zeros_like(similarity.w2) if similarity.w1 is None else similarity.w1
    return torch.tensor([[w1 @ x + similarity.w2 @ y + similarity.w3 @ (x * y) for y in ys] for x in xs])


def attention(decoder, memory, query, coverage):
    sums = [decoder.keys(h) + decoder.query(query) + decoder.cover * c for h, c in zip(memory, coverage, strict=True)]
    return cat([decoder.energy(inner.tanh()) for inner in sums]).softmax(0)


def probability(reader, word, source, p_gen, p_vocab, alpha):
    id = int(reader.indexing.vocabulary.ids([word])[0])
    copied = sum(share for token, share in zip(source, alpha, strict=True) if token == word)
    if UNKNOWN_SLOTS < id < len(p_vocab):
        return p_gen * p_vocab[id] + (1 - p_gen) * copied
    return (1 - p_gen) * copied if word in source else p_gen * p_vocab[UNKNOWN_ID]


def alone(reader, example):
    """Give an example's batch, the words to be written, and the vectors of the words before them."""
    batch, target = batch_of(reader, [example]).inputs, [*words(example.answers[0].text), END]
    return batch, target, reader.embedder.table[[BEGIN_ID, *batch.answer.words[0, 0, : len(target) - 1].tolist()]]


def vectors(reader, text):
    return reader.embedder.table[text.words[0, : text.lengths[0]]]


def pointer_generator_loss(reader, example):
    (batch, target, read), decoder = alone(reader, example), reader.decoder
    source = words(example.context) + ([BEGIN, *words(example.question)] if example.question else [])
    forward = backward = vectors(reader, batch.source)
    states = []
    for encoder in reader.encoders:
        (forward, h_f, m_f), (backward, h_b, m_b) = one_way(encoder, forward, False), one_way(encoder, backward, True)
        states.append((reader.first_hidden(cat([h_f, h_b])).relu(), reader.first_cell(cat([m_f, m_b])).relu()))
    memory = cat([forward, backward], 1)

    c, coverage, losses = torch.zeros(memory.shape[1]), torch.zeros(len(memory)), []
    for e, word in zip(read, target, strict=True):
        s = x = decoder.merge(cat([e, c]))
        for layer, cell in enumerate(decoder.cells):
            s, m = states[layer] = lstm(cell, s, *states[layer])
        alpha = attention(decoder, memory, cat([m, s]) if len(states) == 1 else s, coverage)
        c = alpha @ memory
        p_gen, p_vocab = decoder.gate(cat([c, m, s, x]))[0].sigmoid(), decoder.output(decoder.project(cat([s, c])))
        loss = -probability(reader, word, source, p_gen, p_vocab.softmax(0), alpha).log()
        losses.append(loss + reader.has_coverage * 0.7 * torch.minimum(alpha, coverage).sum())
        coverage = coverage + alpha
    return sum(losses) / len(losses)


def noic(cell, c, paths):
    k = cell.keys(paths).relu()
    m = cell.values(similarities(cell.similarity, c, k).softmax(1) @ k).relu()
    z = (cell.keep_own(c) + cell.keep_found(m)).sigmoid()
    return z * c + (1 - z) * m


def path_vectors(reader, batch):
    if batch.paths is None:
        return []
    found = [reader.embedder.table[path[path > 0]].flatten() for path in batch.paths.words[0] if path.any()]
    return [cat([path, torch.zeros(reader.cells[0].keys.in_features - len(path))]) for path in found]


def mhpgm_loss(reader, example):
    (batch, target, read), decoder, source = alone(reader, example), reader.decoder, words(example.context)
    c, paths = vectors(reader, batch.source), path_vectors(reader, batch)
    if reader.question_match:
        c = cat([c, torch.tensor([[word in words(example.question)] for word in source])], 1)
    for number, hop in enumerate(reader.hops):
        u, v = both_ways(hop.passage, c), both_ways(hop.question, vectors(reader, batch.question))
        scores = similarities(hop.similarity, u, v)
        a, g = scores.softmax(1) @ v, scores.amax(1).softmax(0) @ u
        c = cat([u, a, u * a, u * g], 1)
        c = noic(reader.cells[number], c, torch.stack(paths)) if paths else c
    layer = reader.self_attention
    r = both_ways(layer.before, layer.linear(c).relu())
    attended = similarities(layer.similarity, r, r).softmax(1) @ r
    memory = c + both_ways(layer.after, cat([r, attended, r * attended], 1))

    h = m = o = torch.zeros(decoder.output.in_features)
    losses = []
    for e, word in zip(read, target, strict=True):
        before, (h, m) = (m, h), lstm(decoder.cells[0], cat([e, o]), h, m)
        alpha = attention(decoder, memory, h, torch.zeros(len(memory)))
        o = decoder.combine(cat([h, alpha @ memory]))
        gate = decoder.gate(cat([o, *before, e]))
        p_gen = (gate.sigmoid() if decoder.squashed else gate).softmax(0)[0]
        losses.append(-probability(reader, word, source, p_gen, decoder.output(h).softmax(0), alpha).log())
    return sum(losses) / len(losses)


def assert_follows(reader, naive):
    expected = sum(naive(reader, example) for example in EXAMPLES) / len(EXAMPLES)
    torch.testing.assert_close(reader.loss(batch_of(reader, EXAMPLES).inputs), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("options", ["model.layers=1", "model.layers=2 model.coverage_from=0 model.generates=3"])
def test_pointer_generator(options):
    assert_follows(
        lively("model=pointer_generator", "model.coverage_weight=0.7", *options.split()), pointer_generator_loss
    )


@pytest.mark.parametrize(
    "options", ["model.generates=3", "model.gate=squashed model.question_match=false model.hops=3"]
)
def test_mhpgm(options):
    assert_follows(lively("model=mhpgm", *options.split()), mhpgm_loss)


def test_commonsense():
    graph = write("edges.tsv", "RelatedTo\thid\tkey\nAtLocation\thid\tthe_shed\nIsA\tran\tzoo\n")
    reader = lively("model=commonsense", f"data.conceptnet={graph}", "task.stop_words=[the]", "task.max_path=5")
    assert batch_of(reader, EXAMPLES).inputs.paths.mask[..., 0].sum(1).tolist() == [2, 0, 0]
    assert_follows(reader, mhpgm_loss)


@pytest.mark.parametrize(
    ("step", "skill", "partner"),
    [
        (0, "summary", "question"),
        (1, "summary", "entailment"),
        (4, "question", "summary"),
        (9, "entailment", "summary"),
    ],
)
def test_multitask_summarizer(step, skill, partner):
    reader = lively("model=multitask_summarizer", "model.gamma=0.01")
    reader.stage = reader.stage_at(step)

    def tied(network):
        decoder, first = network.decoder, network.decoder.cells[0]
        linear = [
            layer.weight for layer in (decoder.merge, decoder.keys, decoder.query, decoder.energy, decoder.project)
        ]
        upper = [weight for name, weight in network.encoders[1].named_parameters() if "weight" in name]
        return cat([weight.flatten() for weight in (*upper, *linear, first.weight_ih, first.weight_hh)])

    own, other = reader.network(skill), reader.network(partner)
    penalty = 0.01 / 2 * (tied(own) - tied(other)).square().sum()
    assert_follows(reader, lambda _, example: pointer_generator_loss(own, example) + penalty)
