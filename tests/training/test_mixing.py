from collections import Counter
from pathlib import Path

import pytest

import qa_zoo
from qa_zoo.data.mixing import Cycle
from tests.helpers import assert_identical, stories, tiny, train, write_rows


def pets(name="pets.jsonl"):
    rows = [{"passage": f"Zed has {n} newts.", "question": "Who has newts?", "answer": "Zed"} for n in range(9)]
    return write_rows(name, rows)


def test_weights_become_the_shortest_cycle():
    assert Cycle.by_weight({"": 1, "a": 2, "b": 0.5}).shares == {"": 2, "a": 4, "b": 1}
    assert Cycle.by_weight({"": 1, "a": 0.01}).shares == {"": 100, "a": 1}


def test_an_epoch_is_one_pass_over_the_data_with_the_mix_by_weight():
    settings = ["data.train_size=18", "data.batch_size=3", f"data.mix={{{pets()}:0.5}}"]
    reader, data = qa_zoo.build("model=dynamic_chunk", *settings)
    seen = Counter(example.context for (batch,) in data.train_dataloader() for example in batch.rows.examples)
    assert sorted(count for text, count in seen.items() if "newts" in text) == [1] * 9
    assert seen.total() == 18 + 9
    assert "newts" in reader.indexing.vocabulary.words
    assert not any("newts" in e.context for (batch,) in data.val_dataloader() for e in batch.rows.examples)


@pytest.mark.parametrize("model", ["dynamic_chunk", "multitask_summarizer"])
def test_it_resumes_exactly_from_another_folder(model, monkeypatch):
    settings = [f"model={model}", f"data.mix={{{pets()}:2}}", "trainer.accumulate_grad_batches=2"]
    if model == "multitask_summarizer":
        settings += ["model.mixing=2:1", "auxiliary.question.name=stories", "+auxiliary.question.train_size=9"]
    whole = train(Path("whole").absolute(), *settings, "trainer.max_steps=8")
    first = train(Path("first").absolute(), *settings, "trainer.max_steps=4")
    monkeypatch.chdir(first.path)
    assert_identical(qa_zoo.train(f"resume={first.path}", "trainer.max_steps=8"), whole)


def test_a_test_split_that_is_mixed_in_is_not_scored():
    def rows(examples):
        return [{"passage": e.context, "question": e.question, "answer": e.answers[0].text} for e in examples]

    examples = stories(90)
    files = [f"data.train={write_rows('a.jsonl', rows(examples[:60]))}", "data=files", "model=dynamic_chunk"]
    files += [f"data.test={write_rows('b.jsonl', rows(examples[60:]))}", "trainer.max_steps=1"]
    assert "test" in qa_zoo.train(*files).metrics()
    assert "test" not in qa_zoo.train(*files, "data.mix={b.jsonl:1}").metrics()


@pytest.mark.parametrize(
    ("mix", "cause"),
    [
        ("{sqaud:1}", "neither a file nor"),
        ("{stories:1}", "cannot name stories"),
        ("{squad:0}", "data.mix"),
        ("[squad]", "data.mix"),
        ("{cnn_dailymail:1}", "model=pointer_generator"),
    ],
)
def test_a_mix_that_cannot_be_used_is_refused(mix, cause):
    with pytest.raises(qa_zoo.InputError, match=cause):
        qa_zoo.train(*tiny("model=dynamic_chunk", f"data.mix={mix}"))
