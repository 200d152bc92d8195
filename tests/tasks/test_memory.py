"""The generated data, how it is shown to a reader, and how answers are scored."""

import re

import pytest
import torch

from qa_zoo.data.cache.table import Table
from qa_zoo.data.evidence import Grid
from qa_zoo.data.example import Missing, Prediction
from qa_zoo.data.sources.associative_recall import AssociativeRecall
from qa_zoo.data.sources.babi import Babi
from qa_zoo.data.sources.copying import Copy
from qa_zoo.errors import InputError
from qa_zoo.metrics.bits import BitErrors
from qa_zoo.tasks.memory.label import LabelTask
from qa_zoo.tasks.memory.sequence import SequenceTask
from tests.helpers import batch_of, example, read, reader_for

COPY, RECALL = SequenceTask("copy", bits=2), SequenceTask("recall", bits=2)
CHARACTERS = SequenceTask("characters", ["1", "9"])


def test_copy_covers_its_lengths_and_depends_on_seed_and_split():
    source = Copy(train_size=200, evaluation_size=200, min_length=2, max_length=4, bits=5)
    examples = read(source, "train")
    assert {len(e.context.split()) for e in examples} == {2, 3, 4}
    assert all(re.fullmatch(r"[01]{5}( [01]{5})*", e.context) and e.answers[0].text == e.context for e in examples)
    assert examples == read(source, "train") != read(Copy(**vars(source) | {"seed": 1}), "train")
    assert [e.context for e in examples] != [e.context for e in read(source, "test")]


def test_recall_asks_for_the_item_after_a_distinct_one():
    examples = read(AssociativeRecall(train_size=200, max_items=4, item_length=2, bits=1), "train")
    for e in examples:
        items = e.context.split(" | ")
        assert len(set(items)) == len(items)
        assert items[items.index(e.question) + 1] == e.answers[0].text
    assert {e.context.count("|") + 1 for e in examples} == {2, 3, 4}


def test_character_recall_asks_for_a_distinct_letter_s_digit():
    for e in read(AssociativeRecall(train_size=100, subset="characters"), "train"):
        pairs, asked = e.context.split("??")
        digits = dict(zip(pairs[::2], pairs[1::2], strict=True))
        assert (len(digits), digits[asked]) == (4, e.answers[0].text)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (Copy, {"min_length": 30}, "above data.max_length=20"),
        (Copy, {"path": "here"}, "is generated"),
        (AssociativeRecall, {"min_items": 7}, "above data.max_items=6"),
        (AssociativeRecall, {"bits": 1, "item_length": 2}, "only 4 items differ"),
    ],
)
def test_impossible_data_is_refused(source, options, message):
    with pytest.raises(InputError, match=message):
        source(**options)


@pytest.mark.parametrize(
    ("examples", "learned"),
    [
        (read(Copy(train_size=9, bits=5), "train"), {"form": "copy", "bits": 5}),
        (read(AssociativeRecall(train_size=9), "train"), {"form": "recall", "bits": 6}),
        ([example("c9k8??c", answer="9")] * 2, {"form": "characters", "labels": ["9"]}),
        (
            [example("1 0", "1", "n,e"), *(example("Go.", "How?", answer) for answer in ("N, e", "e,n", "s", "s"))],
            {"form": "words", "labels": ["n,e", "s"]},
        ),
    ],
)
def test_the_task_learns_its_form_and_sizes_once(examples, learned):
    assert SequenceTask().learn(Table.of(examples, SequenceTask().featurize)) == learned
    assert (task := SequenceTask(**learned)).learn(Table.of(examples, task.featurize)) == {}


def test_bit_vectors_go_in_with_their_delimiters_and_come_out_at_the_blanks():
    asked = [example("00 | 11 | 10", "00", "11"), example("01 00 | 10 11 ? 01 00", answer="10 11")]
    reader = reader_for(asked, "model=ntm", "+task.form=recall", "+task.bits=2")
    batch = batch_of(reader, asked)
    steps = ["".join(str(int(bit)) for bit in step) for step in batch.inputs.steps[0]]
    assert " ".join(steps[:11]) == "0010 0000 0010 1100 0010 1000 0001 0000 0001 0000 0000"
    assert batch.inputs.lengths.tolist() == [10, 12]
    assert batch.inputs.answering.nonzero().tolist() == [[0, 9], [1, 10], [1, 11]]
    predictions = reader.task.decode(4 * batch.inputs.targets - 2, batch.rows)
    assert [p.answer for p in predictions] == ["11", "10 11"]
    assert [p.probability for p in predictions] == pytest.approx([0.880797**2, 0.880797**4], rel=1e-5)


@pytest.mark.parametrize(
    ("task", "passage", "question", "steps"),
    [
        (COPY, " 01\n10 ", "", "01 10 ? _ _"),
        (COPY, "01 10", "?", "01 10 ? _ _"),
        (RECALL, "01|10?01", "", "| 01 | 10 ? 01 ? _"),
        (CHARACTERS, "C9 k1 ??c", "", "c 9 k 1 ? ? c"),
        (CHARACTERS, "c9k1", "k", "c 9 k 1 ? ? k"),
        (LabelTask(), "Al ran.", "Who?", "al ran . <end> who ?"),
    ],
)
def test_what_a_user_types_becomes_steps(task, passage, question, steps):
    assert task.steps(task.prepare_example(example(passage, question))) == steps.split()


@pytest.mark.parametrize(
    ("task", "asked", "message"),
    [
        (COPY, example("01 101"), "'101' is not a vector of 2 bits"),
        (COPY, example("01 2x"), "'2x' is not a vector"),
        (COPY, example(" "), "no bit vectors"),
        (COPY, example("01", "01"), "takes no question"),
        (COPY, example("01", candidates=["01"]), "takes no candidates"),
        (RECALL, example("01 | 10"), "give one of the items"),
        (CHARACTERS, example("c9k1?c"), "as in c9k8j3f1"),
        (CHARACTERS, example("c9??c", candidates=["x"]), "which are 1, 9"),
        (LabelTask("words", ["Al"]), example("Al ran."), "give a question"),
    ],
)
def test_what_a_reader_cannot_read_is_refused(task, asked, message):
    with pytest.raises(InputError, match=message):
        task.featurize(task.prepare_example(asked))


def test_a_trained_task_suits_only_its_own_kind_of_data():
    sources = Copy(), Babi()
    assert [[task.suits(source) for source in sources] for task in (SequenceTask(), COPY, CHARACTERS, LabelTask())] == [
        [True, True],
        [True, False],
        [False, True],
        [False, True],
    ]


def test_candidates_narrow_the_labels():
    asked = [example("Al ran.", "Who?"), example("Al ran.", "Who?", candidates=["al", "Cy", "Di"])]
    reader = reader_for(asked, "model=seq2seq", "+task.labels=[Al,Bo,Cy]")
    free, narrowed = reader.task.decode(torch.tensor([[1.0, 6, 3]] * 2).log(), batch_of(reader, asked).rows)
    assert (free.answer, free.ranking) == ("Bo", pytest.approx({"Al": 0.1, "Bo": 0.6, "Cy": 0.3}))
    assert (narrowed.answer, narrowed.ranking) == ("Cy", pytest.approx({"al": 0.25, "Cy": 0.75}))


@torch.no_grad()
def test_every_head_is_shown_over_the_real_steps():
    asked = [example("01"), example("01 11 10")]
    reader = reader_for(asked, "model=ntm_double", "model.slots=16", "+task.form=copy", "+task.bits=2")
    shown, _ = reader.evidence(batch_of(reader, asked))
    assert [grid.title for grid in shown] == [
        "Write head on memory 1",
        "Write head on memory 2",
        "Read head on memory 2",
    ]
    for grid in shown:
        assert isinstance(grid, Grid)
        assert (len(grid.values), grid.column_labels) == (16, ["01", "?", "_"])
        assert torch.tensor(grid.values).sum(0).tolist() == pytest.approx([1, 1, 1])


def test_bit_errors_count_wrong_missing_and_extra_bits():
    examples = [example("", answer="011 101")] * 5
    given = [*(Prediction("1", answer, 1) for answer in ("011101", "111 100", "011", "011 101 0")), Missing("1", "", 0)]
    assert BitErrors().each(given, examples) == [0, 2, 3, 1, 6]
    assert BitErrors().score(given, examples) == {"bit_errors": 2.4}
