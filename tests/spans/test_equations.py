"""Each reader against its paper's equations, written as loops over one example."""

from dataclasses import replace
from itertools import pairwise

import pytest
import torch
from torch.nn.functional import conv1d, conv2d, cosine_similarity

from qa_zoo.layers.bi_attention import Similarity, bi_attend
from qa_zoo.layers.segments import Convolution, Segments
from qa_zoo.tasks.raw_span import RawQuestion
from tests.helpers import batch_of, example, reader_for
from tests.models.families import multi_hop, ranking, span

pytestmark = pytest.mark.usefixtures("without_gradients")
PLAIN = ["model.hidden=6", "embedding.width=5", "model.features=[]"]


@pytest.fixture
def without_gradients():
    with torch.no_grad():
        yield


def close(ours, expected):
    torch.testing.assert_close(ours, torch.as_tensor(expected), atol=1e-4, rtol=1e-4)


def vectors(reader, text):
    return reader.embedder(text)[0, : text.lengths[0]]


def gru(module, *inputs):
    return getattr(module, "recurrence", module).layer(torch.cat(inputs, 1))[0]


def stretches(sizes):
    return [slice(start, end) for start, end in pairwise([0, *sizes[0].cumsum(0).tolist()]) if end > start]


@pytest.mark.parametrize("model", ["dynamic_chunk", "dynamic_chunk_v2"])
@pytest.mark.parametrize("attention", ["dot", "softmax"])
def test_dynamic_chunk(model, attention):
    asked = span.examples([])[:1]
    reader = reader_for(
        asked,
        f"model={model}",
        f"model.attention={attention}",
        "model.product=false",
        "model.align=false",
        "task.max_length=3",
        *PLAIN,
    )
    batch = batch_of(reader, asked).inputs
    p, u = (gru(reader.encoder, vectors(reader, text)) for text in (batch.passage, batch.question))
    weights = p @ u.T
    g = gru(reader.chunk_encoder, p, (weights.softmax(1) if attention == "softmax" else weights) @ u)
    q, views = torch.cat([u[-1, :6], u[0, 6:]]), [(1, g)]
    if model == "dynamic_chunk_v2":
        padded = torch.cat([torch.zeros(2, 12), g])
        windows = [torch.stack([padded[j + 3 - n : j + 3].flatten() for j in range(len(g))]) for n in (1, 2, 3)]
        views = [
            (w, own @ weight.T) for w, own, weight in zip(reader.mixture, windows, reader.convolutions, strict=True)
        ]
    chunks = [(m, n) for m in range(len(g)) for n in range(m, min(m + 3, len(g)))]
    scores = torch.stack([sum(w * torch.cat([own[m, :6], own[n, 6:]]) @ q for w, own in views) for m, n in chunks])
    close(reader.loss(batch), -scores.log_softmax(0)[chunks.index((3, 4))])


def test_no_tensor_of_a_training_step_has_a_vector_for_each_chunk():
    asked = [example("Li sold the old map to Bo. " * 12, "Who sold it?", "Li")]
    reader = reader_for(asked, "model=dynamic_chunk_v2", "model.hidden=32", "embedding.width=8", "task.max_length=30")
    batch = batch_of(reader, asked).inputs
    with torch.enable_grad(), torch.profiler.profile(record_shapes=True) as profile:
        reader.loss(batch).backward()
    largest = max(
        torch.Size(s).numel() for e in profile.events() for s in e.input_shapes if s and isinstance(s[0], int)
    )
    assert largest < batch.candidates.numel() * 32


def attentive(pooling, a, q):
    g = (q @ pooling.bilinear @ a.T).tanh()
    return cosine_similarity(g.amax(1).softmax(0) @ q, g.amax(0).softmax(0) @ a, 0)


def convolved(convolution, tokens):
    weight = convolution.linear.weight.unflatten(1, (convolution.window, -1)).mT
    padded = torch.nn.functional.pad(tokens.T, ((convolution.window - 1) // 2, convolution.window // 2))
    return conv1d(padded, weight, convolution.linear.bias).T


def test_ap_cnn():
    asked = ranking.examples([])[:1]
    reader = reader_for(asked, "model=ap_cnn", *PLAIN)
    reader.pooling.bilinear.normal_()
    batch = batch_of(reader, asked).inputs
    q, words = convolved(reader.convolution, vectors(reader, batch.question)), vectors(reader, batch.passage)
    wrong, right, other = (
        attentive(reader.pooling, convolved(reader.convolution, words[s]), q) for s in stretches(batch.sizes)
    )
    close(reader.infer(batch)[0, :3], [wrong, right, other])
    close(reader.loss(batch), 0.5 - right + max(wrong, other))


@pytest.mark.parametrize("pooling", ["average", "max", "attentive"])
def test_joint_reader_ranker(pooling):
    asked = ranking.examples([])[:1]
    reader = reader_for(
        asked, "model=joint_reader_ranker", f"model.pooling={pooling}", "model.ranking_weight=2", *PLAIN
    )
    batch = batch_of(reader, asked).inputs
    u, words = gru(reader.question_encoder, vectors(reader, batch.span.question)), vectors(reader, batch.span.passage)
    states = [gru(reader.passage_encoder, words[own]) for own in stretches(batch.sizes)]
    z = [d @ torch.cat([u[-1, :6], u[0, 6:]]) for d in states]
    if pooling == "attentive":
        margin, scores = 0.5, [attentive(reader.attentive, d, u) for d in states]
    else:
        margin, scores = 1, [own.mean() if pooling == "average" else own.max() for own in z]
    ranking_loss = sum((margin - scores[1] + scores[wrong]).relu() for wrong in (0, 2)) / 2
    close(reader.loss(batch), -torch.cat(z).log_softmax(0)[len(z[0]) + 3] + 2 * ranking_loss)


def bi_attention(module, x, y):
    w = module.similarity
    s = torch.stack([torch.stack([w.w1 @ xi + w.w2 @ yj + (w.w3 * xi) @ yj for yj in y]) for xi in x])
    a, b = s.softmax(1) @ y, s.amax(1).softmax(0) @ x
    return module.output(torch.cat([x, a, x * a, b * a], 1)).relu()


def sentence_cnn(cnn, tokens, sentences):
    return torch.stack(
        [torch.cat([convolved(c, tokens[s]).relu().amax(0) for c in cnn.convolutions]) for s in sentences]
    )


def image_cnn(cnn, *inputs):
    picture = conv2d(torch.cat(inputs, 1)[None], cnn.convolution.weight, cnn.convolution.bias, padding=1)
    return cnn.output(picture.relu().permute(1, 2, 0).flatten(1))


@pytest.mark.parametrize("model", ["baseline", "bi_attention", "cnn2d", "cnn2d_v2", "integrated_cnn", "sp_cnn"])
def test_hotpot(model):
    asked = multi_hop.examples([])[:1]
    reader = reader_for(asked, f"model=hotpot_{model}", "model.links=false", "task.max_length=2", *PLAIN)
    batch = batch_of(reader, asked).inputs
    sentences, sizes = stretches(batch.sizes), batch.sizes[0, :3]
    c, q = (gru(reader.encoder, vectors(reader, text)) for text in batch.span[:2])
    u = bi_attention(reader.attention, c, q)

    def self_attended(u):
        r = gru(reader.self_attention.encoder, u)
        return u + bi_attention(reader.self_attention.attention, r, r)

    answer_loss = 0
    if model == "sp_cnn":
        facts = reader.fact(sentence_cnn(reader.cnn, u, sentences))
    elif model == "bi_attention":
        facts = reader.fact(torch.stack([torch.cat([u[s].mean(0), u[s].amax(0)]) for s in sentences]))
        g1 = gru(reader.start_encoder, m := self_attended(u * facts.sigmoid().repeat_interleave(sizes, 0)))
    else:
        m, part = self_attended(u), reader.sentence_encoder
        if model == "integrated_cnn":
            v = part.output(sentence_cnn(part.cnn, m, sentences))
        elif model == "cnn2d":
            v = torch.stack([image_cnn(part, m)[s].amax(0) for s in sentences])
        else:
            v = torch.stack([torch.cat([gru(part, m)[s][0, 6:], gru(part, m)[s][-1, :6]]) for s in sentences])
        facts = reader.fact(v)
        g1 = (image_cnn if model == "cnn2d_v2" else gru)(reader.start_encoder, m, v.repeat_interleave(sizes, 0))
    if model != "sp_cnn":
        g2 = gru(reader.end_encoder, m, g1)
        chunks = [(i, j) for i in range(len(m)) for j in (i, i + 1) if j < len(m) and (i, j) != (10, 11)]
        spans = torch.cat([reader.start(g1[i]) + reader.end(g2[j]) for i, j in chunks]).log_softmax(0)
        kind = reader.kind(gru(reader.type_encoder, m, g2).amax(0))[1:].log_softmax(0)
        answer_loss = -kind[-1] - spans[chunks.index((15, 15))]
    wrong, *right = facts.sigmoid().flatten()
    close(reader.loss(batch), answer_loss - 2 * ((1 - wrong).log() + sum(p.log() for p in right) / 2))


def test_long_self_attention_equals_the_plain_form_and_keeps_no_square_tensor():
    torch.manual_seed(0)
    similarity, x = Similarity(8), torch.randn(2, 2250, 8, requires_grad=True)
    mask, results = torch.arange(2250) < torch.tensor([[2250], [900]]), []
    for similarity.tuned in (True, False):
        kept = []
        with (
            torch.enable_grad(),
            torch.autograd.graph.saved_tensors_hooks(lambda t, kept=kept: kept.append(t.numel()) or t, lambda t: t),
        ):
            a, b = bi_attend(similarity, x, x, mask, mask)
            results.append((a, b, *torch.autograd.grad((a * b)[mask].sum() / 100, [x, *similarity.parameters()])))
        assert (max(kept) <= x.numel()) == similarity.tuned
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)


def test_segments_and_their_convolution_see_no_neighbour():
    tokens, segments = torch.randn(1, 7, 3), Segments.of(torch.tensor([[2, 0, 3]]), 7)
    close(segments.max(tokens)[0], torch.stack([tokens[0, :2].amax(0), torch.zeros(3), tokens[0, 2:5].amax(0)]))
    close(segments.softmax(tokens[..., 0])[0], [*tokens[0, :2, 0].softmax(0), *tokens[0, 2:5, 0].softmax(0), 0, 0])
    convolution = Convolution(3, 4, 4)
    close(convolution(tokens, segments.owners)[0, 2:5], convolved(convolution, tokens[0, 2:5]))


def test_a_transformer_finds_and_learns_an_answer_in_any_window(tiny_transformers, monkeypatch):
    asked = [example("Li sold the old map to Bo. " * 20 + "Zq left.", "Who left?", "Zq")]
    reader = reader_for(asked, *span.completed(["model=transformer_span"], tiny_transformers))
    first, last = reader.pretrained.tokenizer.convert_tokens_to_ids(["Z", "q"])

    def heads(input_ids, **others):
        return {
            key: 40.0 * (input_ids == id) + 20 * (input_ids == 0)
            for key, id in (("start_logits", first), ("end_logits", last))
        }

    monkeypatch.setattr(reader.pretrained.model, "forward", heads)
    (found,) = reader.answer([batch := batch_of(reader, asked)])
    assert (found.prediction.answer, found.prediction.span) == ("Zq", (0, 540, 542))
    assert reader.loss(batch.inputs) < 1e-3
    (chosen,) = reader.answer([batch_of(reader, [replace(asked[0], candidates=("old map", "Paris"))])])
    assert [answer.strip() for answer in chosen.prediction.ranking] == ["old map"]
    assert reader.loss([RawQuestion("Who?", asked[0].context, [0], (0, 2))]) > 10


def test_the_threshold_is_the_one_with_the_best_f1_and_is_stored(monkeypatch):
    asked = multi_hop.examples([])[:1]
    reader = reader_for(asked, "model=hotpot_sp_cnn")
    logits = torch.tensor([[0.105, 0.2, 0.3, 0, 0, 0, 0, 0]]).logit()
    monkeypatch.setattr(reader, "forward", lambda batch: (logits, None))
    reader.calibrate([batch := batch_of(reader, asked)])
    assert reader.state_dict()["threshold"] == pytest.approx(0.19, abs=0.011)  # the nearest to where it was
    assert reader.answer([batch])[0].prediction.facts == asked[0].supporting_facts
