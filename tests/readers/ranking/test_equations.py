"""Each ranker against its paper's equations, written as loops over one example."""

import pytest
import torch
from torch.nn.functional import cosine_similarity

from tests.helpers import batch_of, reader_for
from tests.readers.families import ranking
from tests.readers.naive import PLAIN, close, convolved, gru, segment_slices, vectors


def attentive(pooling, a, q):
    g = (q @ pooling.bilinear @ a.T).tanh()
    return cosine_similarity(g.amax(1).softmax(0) @ q, g.amax(0).softmax(0) @ a, 0)


@torch.no_grad()
def test_ap_cnn():
    asked = ranking.examples([])[:1]
    reader = reader_for(asked, "model=ap_cnn", *PLAIN)
    reader.pooling.bilinear.normal_()
    batch = batch_of(reader, asked).inputs
    q, words = convolved(reader.convolution, vectors(reader, batch.question)), vectors(reader, batch.passage)
    wrong, right, other = (
        attentive(reader.pooling, convolved(reader.convolution, words[s]), q) for s in segment_slices(batch.sizes)
    )
    close(reader.infer(batch)[0, :3], [wrong, right, other])
    close(reader.loss(batch), 0.5 - right + max(wrong, other))


@pytest.mark.parametrize("pooling", ["average", "max", "attentive"])
@torch.no_grad()
def test_joint_reader_ranker(pooling):
    asked = ranking.examples([])[:1]
    reader = reader_for(
        asked, "model=joint_reader_ranker", f"model.pooling={pooling}", "model.ranking_weight=2", *PLAIN
    )
    batch = batch_of(reader, asked).inputs
    u, words = gru(reader.question_encoder, vectors(reader, batch.span.question)), vectors(reader, batch.span.passage)
    states = [gru(reader.passage_encoder, words[own]) for own in segment_slices(batch.sizes)]
    z = [d @ torch.cat([u[-1, :6], u[0, 6:]]) for d in states]
    if pooling == "attentive":
        margin, scores = 0.5, [attentive(reader.attentive, d, u) for d in states]
    else:
        margin, scores = 1, [own.mean() if pooling == "average" else own.max() for own in z]
    ranking_loss = sum((margin - scores[1] + scores[wrong]).relu() for wrong in (0, 2)) / 2
    close(reader.loss(batch), -torch.cat(z).log_softmax(0)[len(z[0]) + 3] + 2 * ranking_loss)
