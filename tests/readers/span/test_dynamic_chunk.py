import pytest
import torch

from qa_zoo.layers.backend import set_backend
from tests.helpers import batch_of, example, reader_for
from tests.readers.families import span
from tests.readers.naive import PLAIN, close, gru, vectors


@pytest.mark.parametrize("model", ["dynamic_chunk", "dynamic_chunk_v2"])
@pytest.mark.parametrize("attention", ["dot", "softmax"])
@pytest.mark.parametrize("backend", ["tuned", "stock"])
@torch.no_grad()
def test_dynamic_chunk(model, attention, backend):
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
    set_backend(reader, backend)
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


@torch.no_grad()
def test_dynamic_chunk_with_our_additions():
    asked = span.examples([])[:1]
    reader = reader_for(asked, "model=dynamic_chunk", "embedding.scale=1", *PLAIN)
    batch = batch_of(reader, asked).inputs
    x, y = vectors(reader, batch.passage), vectors(reader, batch.question)
    aligned = torch.stack([(reader.align(y) @ reader.align(x_j)).softmax(0) @ y for x_j in x])
    p, u = gru(reader.encoder, x, aligned), gru(reader.encoder, y, y)
    beta = torch.stack([(u @ p_j).softmax(0) @ u for p_j in p])
    g, (start, end) = gru(reader.chunk_encoder, p, beta, p * beta), reader(batch)
    close(start[0, : len(x)], g[:, :6] @ u[-1, :6])
    close(end[0, : len(x)], g[:, 6:] @ u[0, 6:])


def test_no_tensor_of_a_training_step_has_a_vector_for_each_chunk():
    asked = [example("Li sold the old map to Bo. " * 12, "Who sold it?", "Li")]
    reader = reader_for(asked, "model=dynamic_chunk_v2", "model.hidden=32", "embedding.width=8", "task.max_length=30")
    batch = batch_of(reader, asked).inputs
    with torch.profiler.profile(record_shapes=True) as profile:
        reader.loss(batch).backward()
    largest = max(
        torch.Size(s).numel() for e in profile.events() for s in e.input_shapes if s and isinstance(s[0], int)
    )
    assert largest < batch.candidates.numel() * 32
