import pytest
import torch

from tests.helpers import example, reader_for
from tests.readers.cloze.naive import ASKED, ONE, WORDS, check, embed, encode, final, ranking


@pytest.mark.parametrize("output", ["table", "embedding", "encoder"])
def test_stanford(output):
    reader = reader_for([ONE], "model=stanford", f"model.output={output}", "model.features=false", "embedding.scale=1")
    d, q = (
        encode(reader.passage_encoder, embed(reader, WORDS)),
        final(encode(reader.question_encoder, embed(reader, ASKED))),
    )
    c = (d @ reader.bilinear.weight @ q / 16).softmax(0) @ d

    def logit(words):
        if output == "table":
            row = reader.table.weight[reader.indexing.vocabulary.ids(words)].mean(0)
            return row[:-1] @ c + row[-1]
        vectors = embed(reader, words)
        e = vectors.mean(0) if output == "embedding" else final(encode(reader.question_encoder, vectors))
        return e @ reader.projection.weight @ c

    def expected(candidates):
        return dict(
            zip(candidates, torch.stack([logit(a.split()) for a in candidates]).softmax(0).tolist(), strict=True)
        )

    check(reader, expected(["ada", "met", "bo", "and", "cy"]))
    phrases = ["bo met cy", "cy met bo", "again"]
    assert ranking(reader, example(ONE.context, ONE.question, candidates=phrases)) == pytest.approx(
        expected(phrases), abs=1e-5
    )
