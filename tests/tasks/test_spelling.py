"""What a reader points at is given as it stands there, and only the same answers are added up."""

import numpy as np
import pytest
import torch

from qa_zoo.data.batches import Batches, Part
from qa_zoo.data.cache.table import Table
from qa_zoo.data.example import Example, Passage, Prediction, Span
from qa_zoo.data.text.indexing import Indexing
from qa_zoo.data.text.token_features import Marked
from qa_zoo.data.text.tokenizer import pieces
from qa_zoo.inference.pipeline import StageOutputs, Weights
from qa_zoo.inference.predictor import average
from qa_zoo.layers.chunks import Chunks
from qa_zoo.tasks.base import Answered
from qa_zoo.tasks.cloze.choice import Choices, ChoiceTask
from qa_zoo.tasks.cloze.pointer import ClozeTask
from qa_zoo.tasks.ranking.passages import RankingTask
from qa_zoo.tasks.span.chunks import SpanTask
from qa_zoo.tasks.span.subwords import Pieces, RawSpanTask
from tests.helpers import example

TALE = "They told us a tale of NEW YORK. Mary went to the US and to New  York."


def collated(task, asked):
    return Batches(Table.of([asked], task.featurize), task, Indexing())[[Part(np.arange(1))]][0]


def attention(batch, **weights):
    found = torch.zeros(batch.inputs.passage.words.shape)
    for piece, weight in weights.items():
        found[0, pieces(TALE).index(piece)] = weight
    return found


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({"us": 0.25, "US": 0.75}, "US"),
        ({"us": 0.75, "US": 0.25}, "us"),
        ({"NEW": 0.25, "York": 0.75}, "New  York"),
        ({"NEW": 0.75, "York": 0.25}, "NEW YORK"),
    ],
)
def test_a_cloze_reader_spells_a_word_or_phrase_as_its_most_attended_mention(weights, expected):
    task = ClozeTask(answers=["new york"])
    batch = collated(task, example(TALE, "Mary went to ___."))
    (found,) = task.decode(attention(batch, **weights), batch.rows)
    assert (found.answer, found.probability) == (expected, 1)


def test_a_candidate_keeps_the_spelling_that_it_was_offered_in():
    batch = collated(ClozeTask(), example(TALE, "Who?", candidates=["Nobody", "mary", "us"]))
    assert ClozeTask().decode(attention(batch, Mary=1), batch.rows)[0].ranking == {"mary": 1, "us": 0}


@pytest.mark.parametrize("spelling", ["us", "US"])
def test_a_choosing_reader_spells_a_word_of_the_passage_as_its_most_attended_mention(spelling):
    batch = collated(ChoiceTask(), example(TALE, "Mary went to ___."))
    third = torch.eye(batch.inputs.sizes.shape[1])[2:3]
    assert ChoiceTask().decode(Choices(third, attention(batch, **{spelling: 1})), batch.rows)[0].answer == spelling


@pytest.mark.parametrize(
    ("text", "piece", "expected"),
    [("in Kent", (2, 7), "Kent"), ("cafe\u0301 x", (0, 4), "cafe\u0301"), ("तू है", (0, 1), "तू")],
)
def test_a_subword_piece_is_given_without_its_space_and_with_its_accents(text, piece, expected):
    first = torch.zeros(1, 1, dtype=torch.long)
    outputs = Pieces(Chunks(first, first, torch.ones(1, 1), torch.zeros(1, 1)), torch.tensor([[piece]]))
    (found,) = RawSpanTask().decode(outputs, collated(RawSpanTask(), example(text, "?")).rows)
    assert found.answer == text[found.span.start : found.span.end] == expected


def test_a_ranker_places_a_repeated_passage_where_it_scored_best():
    rows = collated(RankingTask(), Example("1", "?", tuple(map(Passage, "xyx")))).rows
    assert RankingTask().decode(torch.tensor([[0.1, 0.2, 0.9]]), rows)[0].span == Span(2, 0, 1)


@pytest.mark.parametrize("candidates", [("5", "-5"), ("C", "C++"), ("C#", "C++"), ("15", "1.5")])
def test_a_span_reader_ranks_candidates_that_differ_in_a_sign_or_symbol_apart(candidates):
    asked = example("It was {} on Monday. It was {} on Tuesday.".format(*candidates), "?", candidates=candidates)
    batch = collated(SpanTask(), asked)
    (found,) = SpanTask().decode(Chunks.best(batch.inputs.candidates / 2, torch.zeros(1, 1)), batch.rows)
    assert found.ranking == dict.fromkeys(candidates, 0.5)


def test_a_number_is_found_after_a_sign_only_if_it_stands_nowhere_else():
    assert Marked(example("-5 or 3-5 or 5")).occurrences("5") == [(5, 5), (7, 7)]
    assert Marked(example("only -5")).occurrences("5") == [(2, 2)]


def test_ensembles_and_pipelines_merge_by_the_same_rule():
    rankings = {"5": 0.5, "the US": 0.25, "C#": 0.25}, {"-5": 0.25, "U.S.": 0.5, "C++": 0.25}
    readings = [
        Prediction.likeliest("1", list(own), list(own.values()), places=dict.fromkeys(own, Span(0, 0, 1)))
        for own in rankings
    ]
    asked = Example("1", "?", (Passage("x"), Passage("y")))
    ensembled = average([[Answered(0, reading, asked)] for reading in readings])[0].prediction
    combined = StageOutputs(asked, readings, None, np.ones(2)).combine(Weights(0, 0, 0))
    assert ensembled.ranking == combined.ranking == {"U.S.": 0.375, "5": 0.25, "-5": 0.125, "C#": 0.125, "C++": 0.125}
    assert combined.span.passage == 1


@pytest.mark.parametrize("task", [ClozeTask(), ChoiceTask()])
def test_a_word_is_given_with_the_sign_or_symbol_that_it_has_there(task):
    batch = collated(task, example("5 -5 C C++ 2-3", "Low?", "-5"))
    weights = torch.zeros(batch.inputs.passage.words.shape)
    outputs = Choices(torch.zeros(1, 8), weights) if isinstance(task, ChoiceTask) else weights
    assert list(task.decode(outputs, batch.rows)[0].ranking) == ["5", "-5", "C", "C++", "2-3"]
    assert batch.inputs.answer.item() == (1 if isinstance(task, ChoiceTask) else 2)
