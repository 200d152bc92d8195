import math
from collections import Counter

import pytest
import torch

from qa_zoo.layers.features import word_features
from qa_zoo.readers.cloze.gated_attention import OriginalGatedAttentionReader
from tests.helpers import batch_of, reader_for
from tests.readers.cloze.naive import ASKED, ONE, WORDS, check, embed, encode


@pytest.mark.parametrize(
    ("name", "gate"),
    [("product", lambda d, q: d * q), ("sum", lambda d, q: d + q), ("concatenation", lambda d, q: torch.cat([d, q]))],
)
def test_gated_attention(name, gate):
    settings = [f"model.gate={name}", "model.features=false", "model.question_match=true", "embedding.scale=1"]
    reader = reader_for([ONE], "model=gated_attention", "task.continued=false", *settings)
    x = embed(reader, WORDS)
    for k in range(2):
        d, q = encode(reader.passage_encoders[k], x), encode(reader.question_encoders[k], embed(reader, ASKED))
        x = torch.stack([gate(d_i, (q @ d_i).softmax(0) @ q) for d_i in d])
    x = torch.cat([x, reader.question_match.weight[[int(word in ASKED) for word in WORDS]]], 1)
    d, q = encode(reader.passage_encoders[2], x), encode(reader.question_encoders[2], embed(reader, ASKED))
    expected = Counter()
    for word, d_i in zip(WORDS, d, strict=True):
        if word.isalpha():
            expected[word] += math.exp(d_i @ q[ASKED.index("___")])
    check(reader, {word: weight / expected.total() for word, weight in expected.items()})


def test_a_continued_passage_ends_in_the_question_and_its_state_at_the_blank_joins_the_query():
    reader = reader_for([ONE], "model=gated_attention", "model.hops=1", "model.features=false", "model.discourse=false")
    story = [*WORDS, *ASKED[1:-1]]
    d, q = (
        encode(reader.passage_encoders[0], embed(reader, story)),
        encode(reader.question_encoders[0], embed(reader, ASKED)),
    )
    expected = Counter()
    for word, d_i in zip(WORDS, d, strict=False):
        if word.isalpha():
            expected[word] += math.exp(d_i @ (q[ASKED.index("___")] + d[story.index("___")]))
    check(reader, {word: weight / expected.total() for word, weight in expected.items()})


def test_with_every_addition():
    reader = reader_for([ONE], "model=gated_attention", "model.hidden=6", "embedding.scale=1")
    batch, story = batch_of(reader, [ONE]).inputs, [*WORDS, *ASKED[1:-1]]
    x = torch.cat([embed(reader, story), reader.discourse(batch.passage, batch.question)[0, : len(story)]], 1)
    for k in range(2):
        d, q = encode(reader.passage_encoders[k], x), encode(reader.question_encoders[k], embed(reader, ASKED))
        means = torch.stack([d[[other == word for other in story]].mean(0) for word in story])
        d = d + reader.mentions[k].share.sigmoid() * (means - d)
        x = torch.stack([d_i * ((q @ d_i).softmax(0) @ q) for d_i in d])
    x = torch.cat([x, word_features(batch.passage, batch.question, batch.blank)[0, : len(story)]], 1)
    d, q = encode(reader.passage_encoders[2], x), encode(reader.question_encoders[2], embed(reader, ASKED))
    expected = Counter()
    for word, d_i in zip(WORDS, d, strict=False):
        if word.isalpha():
            expected[word] += math.exp(d_i @ (q[ASKED.index("___")] + d[story.index("___")]))
    check(reader, {word: weight / expected.total() for word, weight in expected.items()})


def test_without_its_additions_it_is_the_papers_reader():
    plain = ["task.continued=false", "model.features=false", "model.hidden=6", "model.question_match=true"]
    reader = reader_for([ONE], "model=gated_attention", *plain)
    original = OriginalGatedAttentionReader(reader.embedder, 6, 3, "product", dropout=0.0, question_match=True)
    original.load_state_dict(reader.state_dict())
    batch = batch_of(reader, [ONE]).inputs
    assert original(batch).equal(reader(batch))
