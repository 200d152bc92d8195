"""Each HotpotQA reader against its equations, written as loops over one example."""

import pytest
import torch
from torch.nn.functional import conv2d

from tests.helpers import batch_of, reader_for
from tests.readers.families import multi_hop
from tests.readers.naive import PLAIN, close, convolved, gru, segment_slices, vectors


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
@torch.no_grad()
def test_hotpot(model):
    asked = multi_hop.examples([])[:1]
    reader = reader_for(asked, f"model=hotpot_{model}", "model.links=false", "task.max_length=2", *PLAIN)
    batch = batch_of(reader, asked).inputs
    sentences, sizes = segment_slices(batch.sizes), batch.sizes[0, :3]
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


@torch.no_grad()
def test_the_threshold_is_the_one_with_the_best_f1_and_is_stored(monkeypatch):
    asked = multi_hop.examples([])[:1]
    reader = reader_for(asked, "model=hotpot_sp_cnn")
    logits = torch.tensor([[0.105, 0.2, 0.3, 0, 0, 0, 0, 0]]).logit()
    monkeypatch.setattr(reader, "forward", lambda batch: (logits, None))
    reader.calibrate([batch := batch_of(reader, asked)])
    assert reader.state_dict()["threshold"] == pytest.approx(0.19, abs=0.011)  # the nearest to where it was
    assert reader.answer([batch])[0].prediction.facts == asked[0].supporting_facts
