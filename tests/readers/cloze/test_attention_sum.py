from collections import Counter

from tests.helpers import reader_for
from tests.readers.cloze.naive import ASKED, ONE, WORDS, check, embed, encode, final


def test_attention_sum():
    reader = reader_for([ONE], "model=attention_sum", "model.features=false", "embedding.scale=1")
    d, q = (
        encode(reader.passage_encoder, embed(reader, WORDS)),
        final(encode(reader.question_encoder, embed(reader, ASKED))),
    )
    expected = Counter()
    for word, weight in zip(WORDS, (d @ q).softmax(0).tolist(), strict=True):
        if word.isalpha():  # Punctuation draws attention, but is no candidate.
            expected[word] += weight
    check(reader, dict(expected))
