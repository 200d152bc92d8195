import numpy as np

from tests.helpers import batch_of, reader_for
from tests.readers.memory import naive
from tests.readers.memory.helpers import LABELS, WORDS, scaled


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
