import json

import pytest

import qa_zoo
from qa_zoo.data.text.token_features import Marked
from qa_zoo.tasks.span.chunks import SpanTask
from qa_zoo.tasks.span.nearest import nearest_spans
from qa_zoo.tasks.span.subwords import RawSpanTask
from tests.helpers import example, write_rows

STORY = "The cook, who was tired, hid the silver key in a jar. Then she slept."


def nearest(answer, max_length=16):
    marked = Marked(example(STORY, "What happened?", answer))
    return [marked.text(*span) for span in nearest_spans(marked, max_length)]


def test_the_span_with_the_best_rouge_l_is_found():
    assert nearest("In a jar.") == ["in a jar"]
    assert nearest("She hid the key.") == ["hid the silver key"]
    assert nearest("She hid the key.", max_length=2) == ["hid the"]
    assert nearest("Nobody, nowhere.") == []


def test_both_tasks_learn_it_only_if_asked():
    paraphrased = example(STORY, "What did she do?", "She hid the key.")
    assert not SpanTask().featurize(paraphrased).trainable
    arrays = SpanTask(free_form=True).featurize(paraphrased).arrays
    assert Marked(paraphrased).text(arrays["gold_starts"][0], arrays["gold_ends"][0] - 1) == "hid the silver key"
    assert STORY[slice(*RawSpanTask(free_form=True).featurize(paraphrased).arrays["answer"])] == "hid the silver key"


def test_a_chunk_reader_trains_on_narrativeqa_and_is_scored_by_its_protocol(cli):
    def row(name):
        summary, question = f"{name} hid the silver key in a jar .".split(), f"What did {name} do ?".split()
        answers = [{"tokens": ["She", "hid", "the", "key", "."]}] * 2
        return {"document": {"summary": {"tokens": summary}}, "question": {"tokens": question}, "answers": answers}

    write_rows("release/train.jsonl", [row(f"Al{number}") for number in range(40)])
    write_rows("release/validation.jsonl", [row("Bo")])
    settings = ["model.hidden=8", "optimizer.lr=0.03", "trainer.max_steps=25", "trainer.val_check_interval=25"]
    run = qa_zoo.train("model=dynamic_chunk", "data=narrativeqa", "data.path=release", *settings)
    assert json.loads(cli("evaluate", run.path, "--json").out)["rouge_l"] == pytest.approx(75)
