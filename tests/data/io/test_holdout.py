"""No passage that holds an answer is both trained on and held out."""

import json
import random
import unicodedata
from collections import Counter

import pytest

from qa_zoo.data.example import SPLITS
from qa_zoo.data.sources.files import Files
from qa_zoo.errors import InputError
from tests.helpers import read, write_rows


def gold(number):
    return f"Café {number} was built by Ada{number}."


def row(number, *others, spelt=str):
    return {"passages": [*others, spelt(gold(number))], "question": "Who?", "answer": f"Ada{number}"}


def divided(rows, **options):
    source = Files(train=write_rows("all.jsonl", rows), **options)
    return {split: read(source, split) for split in SPLITS}


def answers(examples):
    return {example.answers[0].text for example in examples}


def passages(examples):
    return {passage.text for example in examples for passage in example.passages}


SPELLINGS = (
    str,
    str.upper,
    lambda text: f" {text[:-1]}".replace(" ", "\n "),
    lambda t: unicodedata.normalize("NFD", t),
)


@pytest.mark.parametrize("distractors", [0, 1])
def test_rows_that_share_a_gold_passage_stay_together_however_it_is_spelt(distractors):
    rows = [row(n, *[f"Filler {n} x {k}."] * distractors, spelt=s) for k, s in enumerate(SPELLINGS) for n in range(30)]
    sides = divided(rows)
    assert [len(side) for side in sides.values()] == [96, 12, 12]
    assert [len(answers(side)) for side in sides.values()] == [24, 3, 3]
    assert answers(divided(rows[::-1])["test"]) == answers(sides["test"]) != answers(divided(rows, seed=1)["test"])


def test_a_gold_passage_follows_the_rows_that_it_distracts_where_it_can():
    sides = divided([row(n, gold(n // 3 * 3), f"Filler {n}.") for n in range(60)])
    assert sum(len(passages(side)) for side in sides.values()) == 120
    assert all(len(example.passages) == 3 for side in sides.values() for example in side)


def test_training_goes_without_held_out_passages_that_distract_everywhere(cli):
    chance = random.Random(0)
    rows = [row(n, *map(gold, chance.sample([k for k in range(50) if k != n], 4))) for n in range(50)]
    rows = [own | {"answer_start": own["passages"][-1].index("Ada")} for own in rows]
    sides = divided(rows)
    held_out = {example.passages[-1].text for split in SPLITS[1:] for example in sides[split]}
    assert [len(side) for side in sides.values()] == [40, 5, 5]
    assert held_out.isdisjoint(passages(sides["train"]))
    assert all(len(example.passages) == 5 for example in sides["test"])
    assert all(e.answers[0].span.passage == len(e.passages) - 1 for e in sides["train"])

    tally = Counter()
    list(Files(train="all.jsonl").examples("train", tally))
    assert list(tally.values()) == [200 - sum(len(example.passages) for example in sides["train"])]
    found = json.loads(cli("inspect", "--data", "files", "data.train=all.jsonl", "--json").out)["test"]
    shared = len(passages(sides["test"]) & passages(sides["train"]))
    assert (found["passages_also_in_train"], found["distractors_also_in_train"]) == (0, shared)
    assert any(note.startswith(f"test: {shared} distractor passages") for note in found["notes"])


def test_supporting_facts_are_gold_too():
    rows = [
        {"context": [["A", [gold(n % 20)]], ["B", [f"Filler {n}."]]], "supporting_facts": [["A", 0]]}
        | {"question": "Is it?", "answer": "yes"}
        for n in range(60)
    ]
    assert [len({e.passages[0] for e in side}) for side in divided(rows).values()] == [16, 2, 2]


def test_one_gold_passage_is_too_few():
    with pytest.raises(InputError, match="too few to hold any out"):
        divided([row(0, f"Filler {n}.") for n in range(30)])


def test_inspect_counts_gold_passages_that_given_files_share(cli):
    write_rows("own/train.jsonl", [row(1, "Rain.", gold(2))])
    write_rows("own/dev.jsonl", [row(1, "Snow.", spelt=str.lower), row(2, "Rain."), row(3, "Hail.")])
    found = json.loads(cli("inspect", "--data", "files", "--path", "own", "--json").out)["validation"]
    assert (found["passages_also_in_train"], found["distractors_also_in_train"]) == (2, 1)


def test_rows_that_share_nothing_keep_the_split_that_stored_runs_had():
    assert sorted(answers(divided([row(n) for n in range(30)])["test"])) == ["Ada11", "Ada12", "Ada19"]
    assert sorted(answers(divided([row(n, f"Filler {n}.") for n in range(30)])["test"])) == ["Ada20", "Ada27", "Ada7"]
