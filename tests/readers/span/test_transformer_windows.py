from dataclasses import replace

import torch

from qa_zoo.tasks.span.subwords import RawQuestion
from tests.helpers import batch_of, example, reader_for
from tests.readers.families import span


@torch.no_grad()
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
