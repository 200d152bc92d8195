"""Copied words are spelt as at the place that they were copied from."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from qa_zoo.data.sources import pretokenized
from qa_zoo.data.text.tokenizer import words
from qa_zoo.layers.decoding import DecoderSession, Found, Phrases, Scored
from qa_zoo.metrics.generated import tokens
from qa_zoo.readers.generative import base
from qa_zoo.tasks.generative.detokenizer import Detokenizer
from tests.helpers import batch_of, example, reader_for

TEXTS = [
    "the US told WHO that IT spending rose in May. Will Smith and I said no.",
    "They told us that the US won\u2019t \u2014 \u201cnot NOW\u201d\u2014pay 3\u20134 bills (or a Bill).",
    "A 10\u00a0000 km/h jet, a km / h sign , and \"x\" 'y' [z].",
    "\u5317\u4eac\u662f\u9996\u90fd\u3002\uff21\uff22\uff23 \ufb01ne Stra\u00dfe",
]


def detokenized(source, output, copied_from=None, **options):
    """`copied_from` maps steps to source positions. The other words are generated, with no attention on the source."""
    detokenizer, output, copied_from = Detokenizer(source, **options), words(output), copied_from or {}
    attention = np.zeros((len(output), len(detokenizer.words)), np.float32)
    for step, position in copied_from.items():
        attention[step, position] = 1
    pairs = detokenizer.tokens(output, attention, [step in copied_from for step in range(len(output))])
    return "".join(space + word for space, word in pairs)


@given(st.lists(st.sampled_from(" ".join(TEXTS).split(" ")), min_size=1, max_size=12).map(" ".join))
def test_a_text_that_is_copied_whole_comes_back_unchanged(text):
    assert detokenized(text, text, {step: step for step in range(len(words(text)))}) == text


@pytest.mark.parametrize(
    ("source", "output", "copied_from", "expected"),
    [
        ("They told us of the US.", "us", {0: 2}, "us"),
        ("They told us of the US.", "us", {0: 5}, "US"),
        ("They told us of the US.", "told us", {0: 1, 1: 5}, "told US"),
        ("They told us of the US.", "the us told us", {}, "the US told us"),
        ("Pay the bill, Bill.", "bill", {0: 4}, "Bill"),
        ("IT rose in May, I say.", "it may be, i think", {}, "it may be, I think"),
        ("The hen hid.", "where did the hen hide?", {2: 0, 3: 1}, "where did the hen hide?"),
        ("Will Smith hid.", "where is will smith?", {2: 0, 3: 1}, "where is Will Smith?"),
        ("a\u2014b and c \u2013 d", "c -- d", {0: 4, 1: 5, 2: 6}, "c \u2013 d"),
        ("One line\nand\tanother", "line and another", {}, "line and another"),
        ("\u4eac\u548c\u5317", "\u5317\u4eac", {}, "\u5317\u4eac"),
        (
            "The UN's envoy drove to Bern.",
            "the envoy (who didn't stop), to bern?",
            {},
            "the envoy (who didn't stop), to Bern?",
        ),
    ],
)
def test_spelling(source, output, copied_from, expected):
    assert detokenized(source, output, copied_from) == expected


def test_a_tokenised_benchmark_keeps_its_tokens():
    output = "is it -lrb- km/h -rrb- ?"
    found = detokenized("at 5 km/h -LRB- fast .", output, tokenised=True)
    assert found == "is it -LRB- km/h -rrb- ?"
    tagged = replace(example(""), tags=pretokenized.TAGS)
    assert tokens(found, tagged) == tokens(output, tagged)


@pytest.fixture
def copying(monkeypatch):
    """Make every generator copy the end of what it reads, from a given position on."""

    def copy_from(first):
        def search(session, *limits):
            phrases = Phrases(*(part[..., first:] for part in session.source))
            return Found(phrases, torch.zeros(1), torch.ones(1, dtype=torch.bool))

        def score(session, phrases):
            attention = torch.eye(session.source.words.shape[2])[None, None, first:]
            return Scored(torch.zeros(phrases.words.shape), attention, torch.ones(phrases.words.shape))

        monkeypatch.setattr(base, "beam_search", search)
        monkeypatch.setattr(DecoderSession, "score", score)

    return copy_from


def answer(asked, *overrides):
    reader = reader_for([asked], *overrides)
    with torch.no_grad():
        return reader.answer([batch_of(reader, [asked])])[0].prediction.answer


@pytest.mark.parametrize("model", ["pointer_generator", "multitask_summarizer", "mhpgm", "commonsense", "lead"])
def test_every_generator_copies_as_written(model, copying):
    copying(0)
    for text in TEXTS[:2]:
        assert answer(example(text), f"model={model}", *([] if model == "lead" else ["model.hidden=8"])) == text


def test_positions_follow_what_was_read(copying):
    copying(3)  # After two tokens of the passage and the separator.
    assert answer(example("tell us more", "US"), "model=pointer_generator", "task.max_passage=2") == "US"
    copying(1)
    assert answer(example("Tell us more. The US won.", "Who won?"), "model=mhpgm", "task.max_passage=4") == "US won."
