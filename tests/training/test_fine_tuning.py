"""Fine-tuning starts as its parent, and can give every answer that training from scratch can."""

import numpy as np
import pytest
import torch

import qa_zoo
from qa_zoo.errors import InputError
from tests.helpers import write, write_rows

STILL = ["optimizer=sgd", "optimizer.lr=1e-30", "trainer.max_steps=1"]
ANIMALS = [
    {"passage": f"The {animal} hid in the {place}.", "question": "Where?", "answer": place}
    for animal in ("fox", "hen", "owl", "cat", "dog", "pig")
    for place in ("shed", "barn", "pond", "wood")
]
TICKETS = [
    {"passage": f"{topic} {topic}: {who} {topic}", "question": "Which team?", "answer": f"escalate {team}"}
    for who in ("fox", "hen", "owl", "cat", "dog", "pig", "clerk", "cook", "guard", "nurse")
    for topic, team in (("invoice", "billing"), ("printer", "hardware"))
]
SIZES = ["model.hidden=16", "embedding.width=16", "model.dropout=0"]
GENERATOR = [*SIZES, "model.generates=15", "task.max_answer=4"]
POINTER = ["model=pointer_generator", *GENERATOR]


def train(folder, rows, *overrides):
    settings = {
        "optimizer.lr": 0.01,
        "optimizer.lr_decay": 1,
        "trainer.max_steps": 30,
        "trainer.val_check_interval": 1000,
    }
    settings |= dict(override.split("=", 1) for override in overrides)
    data = ["data=files", f"data.train={write_rows(f'{folder}.jsonl', rows)}", "score_test=false", "trainer=cpu"]
    alike = [row | {"passage": f"{row['passage']} ."} for row in rows]
    data.append(f"data.validation={write_rows(f'{folder}-validation.jsonl', alike)}")
    qa_zoo.train(*data, *(f"{key}={value}" for key, value in settings.items()), f"run_dir={folder}")
    return qa_zoo.load(folder)


def answers(model, rows):
    asked = [{key: value for key, value in row.items() if key != "answer"} for row in rows]
    return [prediction.answer for prediction in model.answer_batch(asked)]


def gold(rows):
    return [row["answer"] for row in rows]


def slow(*overrides):
    return pytest.param(list(overrides), marks=pytest.mark.slow)


@pytest.mark.parametrize(
    "overrides",
    [
        slow(*POINTER),
        ["model=seq2seq", *SIZES],
        slow(*POINTER, "model.generates=null", "embedding.characters=true"),
        slow("model=ntm", "model.hidden=16", "model.slots=16", "embedding.width=16"),
        slow("model=stanford", "model.output=table", *SIZES),
        slow("model=stanford", *SIZES),
    ],
    ids=lambda overrides: overrides[0],
)
def test_it_starts_as_its_parent_and_learns_new_answers(overrides):
    assert answers(train("parent", ANIMALS, *overrides, "trainer.max_steps=60"), ANIMALS) == gold(ANIMALS)
    assert answers(train("start", TICKETS, "init_from=parent", *STILL), ANIMALS) == gold(ANIMALS)
    assert answers(train("tuned", TICKETS, "init_from=parent", "trainer.max_steps=120"), TICKETS) == gold(TICKETS)


@pytest.mark.slow
def test_the_multi_hop_generator_learns_new_words():
    """Its decoder starts from zero, and at this size never learns which team it is, even from scratch."""
    train("parent", ANIMALS, "model=mhpgm", "model.hops=1", *GENERATOR)
    billing = TICKETS[::2]
    assert answers(train("tuned", billing, "init_from=parent", "trainer.max_steps=60"), billing) == gold(billing)


def test_a_generator_gains_new_words_just_behind_its_likeliest():
    train("parent", ANIMALS, *POINTER)
    start = train("start", TICKETS, "init_from=parent", *STILL)
    assert answers(start, ANIMALS) == answers(qa_zoo.load("parent"), ANIMALS)
    reader = start.reader
    output, (new,) = reader.decoder.output, reader.indexing.vocabulary.ids(["escalate"])
    same_row = torch.isclose(output.weight, output.weight[new]).all(1)
    assert 2 < output.bias[same_row].max() - output.bias[new] < 4


@pytest.mark.slow
def test_a_warm_start_answers_as_its_parent_and_learns_new_words():
    train("parent", ANIMALS, *POINTER, "model.layers=2", "trainer.max_steps=80")
    other = ["model.mixing=3:1", "auxiliary.question.name=files", "auxiliary.question.path=parent.jsonl"]
    warm = ["model=multitask_summarizer", *GENERATOR, *other, "warm_start.summary=parent", "model.generates=25"]
    warm.append("model.min_length=0")
    assert answers(train("start", TICKETS, *warm, *STILL), ANIMALS) == gold(ANIMALS)
    assert answers(train("tuned", TICKETS, *warm, "trainer.max_steps=120"), TICKETS) == gold(TICKETS)

    renamed = [row | {"answer": row["answer"].replace("escalate", "forward")} for row in TICKETS]
    assert answers(train("again", renamed, "init_from=tuned", *other[1:], "trainer.max_steps=120"), renamed) == gold(
        renamed
    )
    assert answers(qa_zoo.load("again", changes={"model.skill": "question"}), ANIMALS) == gold(ANIMALS)


def test_limits_and_phases_of_the_parents_own_run_are_not_inherited():
    phase = ["model.coverage_from=2", "model.coverage_lr=0.0001", "model.min_length=3", "trainer.max_steps=3"]
    train("parent", ANIMALS, *POINTER, *phase)
    options = train("tuned", TICKETS, "init_from=parent", *STILL).description["model"]
    assert [options[key] for key in ("min_length", "coverage_from", "coverage_lr")] == ["auto", 0, None]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["dynamic_chunk", "hotpot_baseline"])
def test_a_span_reader_learns_to_abstain(model):
    mixed = ANIMALS + [row | {"question": "Why?", "answer": []} for row in ANIMALS]
    train("parent", ANIMALS, f"model={model}", *SIZES)
    assert answers(train("start", mixed, "init_from=parent", *STILL), ANIMALS) == gold(ANIMALS)
    tuned = train("tuned", mixed, "init_from=parent", "trainer.max_steps=100")
    assert answers(tuned, mixed) == gold(ANIMALS) + [""] * len(ANIMALS)


@pytest.mark.slow
def test_a_label_reader_changes_between_words_and_characters():
    pairs = [
        {"passage": f"{key}{digit}z0", "question": key, "answer": str(digit)}
        for key in "abcdefgh"
        for digit in range(1, 4)
    ]
    train("words", ANIMALS, "model=seq2seq", *SIZES)
    assert answers(train("characters", pairs, "init_from=words", "trainer.max_steps=60"), pairs) == gold(pairs)
    assert answers(train("back", TICKETS, "init_from=characters", "trainer.max_steps=60"), TICKETS) == gold(TICKETS)


def test_fixed_vectors_grow_from_the_same_file_and_another_file_is_refused():
    write("vectors.txt", "fox 3 -3\nhen -3 3\ninvoice 9 6\n")
    fixed = ["embedding=fixed_glove", "embedding.path=vectors.txt"]
    train("parent", ANIMALS, "model=seq2seq", *SIZES, *fixed, "embedding.fixed_words=2", *STILL)
    part = train("tuned", TICKETS, "init_from=parent", *fixed, *STILL).reader.embedder.parts["fixed"]
    vectors = part(part.view(["fox", "invoice", "printer"])(np.arange(3)))
    torch.testing.assert_close(3 * vectors, torch.tensor([[1.0, -1], [3, 2], [0, 0]]))
    write("other.txt", "fox 1 5\nhen 2 2\n")
    with pytest.raises(InputError, match="other vectors than the fixed ones"):
        train("other", TICKETS, "init_from=parent", "embedding=fixed_glove", "embedding.path=other.txt")


def test_a_new_word_starts_from_its_pretrained_vector_and_a_known_one_keeps_its_own():
    write("vectors.txt", "".join(f"{word} {'0.5 ' * 16}\n" for word in ("the", "invoice")))
    parent = train("parent", ANIMALS, "model=seq2seq", *SIZES, *STILL).reader
    tuned = train("tuned", TICKETS, "init_from=parent", "embedding=glove", "embedding.path=vectors.txt", *STILL).reader
    the, invoice = tuned.embedder.table[tuned.indexing.vocabulary.ids(["the", "invoice"])]
    assert invoice.tolist() == [0.5] * 16
    assert the.equal(parent.embedder.table[parent.indexing.vocabulary.ids(["the"])[0]])
