"""By default a summary neither stops short nor loops, and no short reference is ruled out."""

import pytest
import torch

from qa_zoo.config.compose import compose
from qa_zoo.data.cache.table import Table
from qa_zoo.data.text.tokenizer import words
from qa_zoo.data.text.vocabulary import END_ID
from qa_zoo.tasks.generative.base import SummaryTask
from qa_zoo.tasks.generative.references import SearchLimits, search_limits
from tests.helpers import batch_of, example, reader_for


def prose(length):
    return " ".join(f"w{number}" for number in range(length))


@pytest.mark.parametrize(
    ("references", "limits"),
    [
        (["escalate billing", "close it now"], [2, 3]),
        (["yes"] * 99 + ["add 1 cup , add 1 cup"], [1, 4]),
        ([prose(length) for length in range(20, 61)], [22, 3]),
        ([prose(30)] * 97 + ["none"] * 3, [1, 3]),
        ([prose(30)] * 9 + [f"{prose(30)} {prose(5)}"], [30, 3]),
        ([f"{prose(30)} {prose(5)}"] * 10, [35, 6]),
    ],
)
def test_the_limits_follow_the_references(references, limits):
    table = Table.of(
        [example("A text.", "", text, id=str(id)) for id, text in enumerate(references)], SummaryTask().featurize
    )
    assert SummaryTask().learn(table) == {"search_limits": limits}
    assert SummaryTask(search_limits=limits).learn(table) == {}
    assert vars(SummaryTask(search_limits=limits)) == vars(SummaryTask())  # So the data is prepared once.


@pytest.mark.parametrize(
    ("inherited", "reference", "limits"),
    [((30, 3), "close it", (2, 3)), ((1, 5), "close it", (1, 5)), ((1, 5), prose(30), (30, 3))],
)
def test_fine_tuning_tightens_the_limits_only_for_prose(inherited, reference, limits):
    table = Table.of([example("A text.", "", reference)], SummaryTask().featurize)
    assert search_limits(table, SearchLimits(*inherited)) == limits


@torch.no_grad()
def summaries(passages, end_bias, *overrides):
    examples = [example(passage) for passage in passages]
    small = ["model.hidden=8", "task.max_answer=20", "+task.search_limits=[8,3]"]
    reader = reader_for(examples, *small, *overrides)
    reader.decoder.output.bias[END_ID], reader.decoder.gate.bias[0] = end_bias, 5
    return [words(item.prediction.answer) for item in reader.answer([batch_of(reader, examples)])]


def repeats(tokens, size):
    ngrams = [tuple(tokens[start : start + size]) for start in range(len(tokens) - size + 1)]
    return len(ngrams) - len(set(ngrams))


@pytest.mark.parametrize("model", ["model=pointer_generator", "model=multitask_summarizer"])
def test_by_default_a_summary_neither_loops_nor_stops_short(model):
    (looping,) = summaries([prose(30)], -50, model, "model.no_repeat_ngram_size=0")
    (blocked,) = summaries([prose(30)], -50, model)
    assert (len(blocked), repeats(blocked, 3)) == (20, 0)
    assert repeats(looping, 3) > 5
    assert list(map(len, summaries([prose(30), prose(6)], 50, model))) == [8, 3]
    assert list(map(len, summaries([prose(30), prose(6)], 50, model, "model.min_length=5"))) == [5, 5]


@pytest.mark.parametrize("size", [1, 2, 4])
def test_only_ngrams_of_the_given_size_are_blocked(size):
    (summary,) = summaries([prose(30)], -50, "model=pointer_generator", f"model.no_repeat_ngram_size={size}")
    assert repeats(summary, size) == 0
    assert repeats(summary, size - 1) > 0


def test_a_search_with_no_new_ngram_left_still_gives_real_words():
    (summary,) = summaries(["hen"], 50, "model=pointer_generator", "model.min_length=16")
    assert len(summary) == 16
    assert set(summary) <= {"hen", "___"}


@pytest.mark.parametrize("name", ["see2017", "guo2018", "guo2018_baseline", "guo2018_gigaword", "bauer2018_wikihop"])
def test_the_papers_search_as_they_did(name):
    model = compose([f"experiment={name}"])["model"]
    assert model["no_repeat_ngram_size"] == 0
    assert model["min_length"] != "auto"
