"""Answers that start or end inside a word."""

import json

import pytest

import qa_zoo
from qa_zoo.data.cache.table import Table
from qa_zoo.data.example import Answer, Example, Passage, Span
from qa_zoo.data.text.token_features import relevant_passages
from qa_zoo.tasks.base import reachable_rows
from qa_zoo.tasks.cloze.choice import ChoiceTask
from qa_zoo.tasks.cloze.pointer import ClozeTask
from qa_zoo.tasks.multi_hop.supporting_facts import MultiHopTask
from qa_zoo.tasks.span.chunks import SpanTask
from tests.helpers import example, write_rows


def learned(task_type, examples):
    return task_type().learn(Table.of(examples, task_type().featurize))


@pytest.mark.parametrize("task_type", [SpanTask, MultiHopTask, ClozeTask, ChoiceTask])
@pytest.mark.parametrize(
    ("sentence", "train", "unseen"),
    [
        ("그는 {}에서 태어났다.", "부산 대구 광주", "인천"),
        ("Ali {}'da doğdu.", "Ankara Bursa Adana", "Konya"),
        ("Hän asuu {}ssa nyt.", "Oulu Vaasa Kotka", "Pori"),
        ("ولد ب{} أمس.", "القاهرة دمشق عمان", "تونس"),
        ("הוא גר ב{} היום.", "ירושלים חיפה אילת", "עכו"),
        ("Il voit l'{} ici.", "école église été", "île"),
    ],
)
def test_an_affix_that_training_met_is_split_off_any_word(task_type, sentence, train, unseen):
    examples = [example(sentence.format(name), "?", name) for name in train.split()]
    options = learned(task_type, examples)
    task = task_type(**options)
    assert list(options) == ["affixes"]
    assert task.learn(Table.of(examples, task.featurize)) == {}
    new = [example(sentence.format(unseen), "?", unseen, candidates) for candidates in ((), (unseen, "x"))]
    assert reachable_rows(Table.of(new, task.featurize)).tolist() == [0, 1]


@pytest.mark.parametrize("task_type", [SpanTask, ClozeTask])
def test_a_noun_that_ends_like_a_particle_is_found_before_another(task_type):
    asked = example("고양이가 사과를 먹었다.", "누가?", "고양이", ["고양이", "사과"])
    assert task_type(affixes=["-이", "-가", "-과", "-를"]).featurize(asked).trainable


def test_english_keeps_its_tokens_in_spite_of_a_few_slips_and_of_yes_and_no():
    slip = Example("1", "?", (Passage("European art"),), (Answer("Europe", Span(0, 0, 6)),))
    assert learned(SpanTask, [slip] * 3 + [example("old art", "?", "art")] * 200) == {}
    assert "affixes" not in learned(ClozeTask, [example("Go north.", "East?", "no")] * 9)
    features = SpanTask().featurize(slip)
    assert (features.trainable, features.arrays["reachable"]) == (True, [0])


def test_affixes_that_would_cost_more_answers_than_they_gain_are_not_learned():
    examples = [example("ولد بدمشق", "?", "دمشق")] * 4 + [example("زار بيروت", "?", "بيروت")] * 6
    assert "affixes" not in learned(ClozeTask, examples)
    assert learned(SpanTask, examples) == {"affixes": ["ب-"]}


def test_a_ranker_finds_the_passage_whose_word_holds_the_answer():
    passages = Passage("비가 왔다."), Passage("그는 부산에서 태어났다.")
    assert relevant_passages(Example("1", "어디?", passages, (Answer("부산"),))) == {1}


@pytest.mark.parametrize("model", ["dynamic_chunk", pytest.param("attention_sum", marks=pytest.mark.slow)])
def test_a_reader_learns_to_give_a_korean_noun_without_its_particle(cli, model):
    def rows(people, cities):
        return [
            {
                "context": f"{person}는 {city}에서 태어났다.",
                "question": f"{person}는 어디에서 태어났나?",
                "answer": city,
            }
            for person in people.split()
            for city in cities.split()
        ]

    train = write_rows("train.jsonl", rows("민수 지아 서우 하나 준호", "부산 대구 광주 서울"))
    dev = write_rows("dev.jsonl", rows("유나", "부산 인천 제주도"))
    data = [f"model={model}", f"data.train={train}", f"data.validation={dev}"]
    assert json.loads(cli("inspect", "--data", "files", *data, "--json").out)["validation"]["reachable_percent"] == 100
    sizes = ["model.hidden=16", "embedding.width=16", "optimizer.lr=0.02", "optimizer.averaging=0", "data.batch_size=4"]
    qa_zoo.train("data=files", *data, *sizes, "trainer=cpu", "trainer.max_epochs=8", "run_dir=run")
    reader = qa_zoo.load("run")
    asked = {"passage": "유나는 부산에서 태어났다.", "question": "유나는 어디에서 태어났나?"}
    assert reader.answer(**asked).answer == "부산"
    assert reader.answer(**asked, candidates=["대구", "부산"]).answer == "부산"
    assert "부산" in reader.explain(**asked)._repr_html_()
