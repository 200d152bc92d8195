import math

import pytest
import torch

from qa_zoo.data.text.tokenizer import pieces
from tests.helpers import batch_of, example, reader_for
from tests.readers.cloze.naive import ONE, ranking


@pytest.fixture
def language_model(tiny_transformers):
    return reader_for([ONE], "model=language_model", f"model.pretrained={tiny_transformers / 'causal'}")


def test_the_language_model_writes_the_whole_next_word(language_model):
    model, tokenizer = language_model.pretrained.model, language_model.pretrained.tokenizer
    asked = [example("Mary went to the garden. " * (1 + n % 3), f"John took the {n} ___") for n in range(12)]
    answers = [item.prediction.answer for item in language_model.answer([batch_of(language_model, asked)])]
    for one, answer in zip(asked, answers, strict=True):
        ids = prompt = tokenizer(f"{one.context} {one.question[:-4]}")["input_ids"]
        for _ in range(12):
            ids = [*ids, int(model(torch.tensor([ids])).logits[0, -1].argmax())]
        assert answer == pieces(tokenizer.decode(ids[len(prompt) :]))[0]
    assert any(len(tokenizer(answer)["input_ids"]) > 2 for answer in answers)


def test_the_language_model_weighs_candidates_by_the_whole_sentence(language_model):
    model, tokenizer = language_model.pretrained.model, language_model.pretrained.tokenizer
    candidates, totals = ["garden", "old cellar", "map"], []
    for candidate in candidates:
        ids = torch.tensor([tokenizer(f"Mary ran. She is in the {candidate} now.")["input_ids"]])
        totals.append(-model(ids, labels=ids).loss * (ids.shape[1] - 1))
    got = ranking(language_model, example("Mary ran.", "She is in the ___ now.", candidates=candidates))
    assert [math.log(got[c]) for c in candidates] == pytest.approx(
        torch.stack(totals).log_softmax(0).tolist(), abs=1e-3
    )
    assert not language_model.tally
    ranking(language_model, example("Mary ran. " * 99, "She is in the ___"))
    assert language_model.tally.total() == 1
