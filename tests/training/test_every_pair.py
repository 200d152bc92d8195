"""Every model on every data set: it takes a step and is scored, or it is refused with the models that fit."""

import re
from functools import cache

import numpy as np
import pytest
import torch

from qa_zoo.config.compose import choices, compose
from qa_zoo.data.batches import Batches, Part
from qa_zoo.data.cache.table import Table
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.runs.model import build_reader, build_task, is_trainable
from qa_zoo.tasks.base import Evaluation
from qa_zoo.training.pairs import check_pair
from tests.helpers import read, write, write_rows
from tests.readers.families import family_of

pytestmark = pytest.mark.slow

TEXT, OTHER, QUESTION = "Al took the map to the shed .", "Bo stayed in the barn .", "Where did Al go ?"
SQUAD = [
    {
        "id": text,
        "title": "T",
        "context": text,
        "question": QUESTION,
        "answers": {"text": [text[-6:-2]], "answer_start": [len(text) - 6]},
    }
    for text in (TEXT, OTHER)
]
NEWS = "http://example.org\n\n@entity1 met @entity2 .\n\n@placeholder met her\n\n@entity1\n"
ROWS = {
    "babi": [{"passage": TEXT, "question": QUESTION, "answer": "shed", "task": 1}] * 2,
    "cbt": [
        {"sentences": [TEXT, OTHER], "question": "He is in the XXXXX .", "answer": "shed", "options": ["shed", "barn"]}
    ]
    * 2,
    "cnn_dailymail": [{"id": "1", "article": TEXT, "highlights": "Al left ."}],
    "files": [{"passages": [TEXT, OTHER], "question": QUESTION, "answer": "shed"}] * 2,
    "hotpotqa": [
        {
            "id": "1",
            "question": QUESTION,
            "answer": "shed",
            "context": [["Al", [TEXT]], ["Bo", [OTHER]]],
            "supporting_facts": [["Al", 0]],
        }
    ],
    "lambada": [{"text": f"{TEXT} {OTHER} he came back from the shed"}] * 2,
    "mctest": [
        {
            "story": TEXT,
            "question": QUESTION,
            "answer_options": dict(zip("ABCD", TEXT.split(), strict=False)),
            "answer": "B",
        }
    ],
    "narrativeqa": [
        {
            "document": {"summary": {"tokens": TEXT.split()}},
            "question": {"tokens": QUESTION.split()},
            "answers": [{"tokens": ["shed"]}] * 2,
        }
    ],
    "snli": [{"premise": f"{TEXT} {n}", "hypothesis": f"Al left {k}", "label": 0} for n in range(9) for k in range(2)],
    "squad": SQUAD,
    "wikihop": [
        {"id": "1", "query": QUESTION, "answer": "shed", "candidates": ["shed", "barn"], "supports": [TEXT, OTHER]}
    ]
    * 2,
    "wikiqa": [{"question": QUESTION, "answer": text, "label": int(text == TEXT)} for text in (TEXT, OTHER)],
}
ROWS |= {"lambada_openai": ROWS["lambada"], "squad_v2": SQUAD, "squad_passages": SQUAD}
ROWS["squad_adversarial"] = SQUAD
FILES = {
    "cnn_cloze": {"validation/1.question": NEWS, "validation/2.question": NEWS},
    "duc": {"DUC2002/input.txt": TEXT, "DUC2002/task1_ref0.txt": OTHER},
    "gigaword": {"train/valid.article.filter.txt": TEXT, "train/valid.title.filter.txt": OTHER},
    "squad_questions": {"src-dev.txt": TEXT, "tgt-dev.txt": QUESTION},
}
FILES["dailymail_cloze"] = FILES["cnn_cloze"]


def tiny_corpus(name):
    data = compose([f"data={name}"])["data"]
    if name in ROWS:
        return Corpus.from_config(data | {"path": write_rows("rows.jsonl", ROWS[name]), "file_split": "validation"})
    for file, text in FILES.get(name, {}).items():
        write(f"release/{file}", text)
    return Corpus.from_config(data | ({"path": "release"} if name in FILES else {"evaluation_size": 4}))


@cache
def small(model, tiny_transformers):
    return compose(family_of(model).completed([f"model={model}"], tiny_transformers))


@pytest.mark.parametrize("data", choices("data"))
def test_every_model(data, tiny_transformers):
    corpus, stepped, advised = tiny_corpus(data), set(), set()
    split = "validation" if corpus.source.has("validation") else "test"
    examples = read(corpus.source, split)[:2] * 2  # A reader of labels learns those that recur.
    for model in choices("model"):
        family_of(model).completed([f"model={model}"], tiny_transformers)  # It writes the files that the model needs.
        config = small(model, tiny_transformers)
        config = config | {"task": {key: value for key, value in config["task"].items() if key != "labels"}}
        try:
            check_pair(model, build_task(config), corpus.source)
        except InputError as refusal:
            advised.add(frozenset(re.findall(r"model=(\w+)", str(refusal))))
            continue
        config["task"] |= build_task(config).learn(Table.of(examples, build_task(config).featurize))
        table = Table.of(examples, build_task(config).featurize)
        reader = build_reader(config, Vocabulary().extended(table.ranked_words(), 100))
        batches = Batches(table, reader.task, reader.indexing)
        if is_trainable(config):
            assert len(table.trainable), model
            (loss := reader.loss(batches[[Part(table.trainable[:2], seed=0)]][0].inputs)).backward()
            norm = torch.nn.utils.clip_grad_norm_(reader.parameters(), 10)
            torch.optim.Adam(reader.parameters()).step()
            assert (loss + norm).isfinite(), model
            assert norm > 0 or loss == 0, model
        with torch.no_grad():
            answered = reader.eval().answer(batches[[Part(np.arange(min(2, len(table))))]])
        assert Evaluation.of(answered, reader.task.scorer_for(corpus.source)).main >= 0, model
        stepped.add(model)
    assert stepped
    assert advised <= {frozenset(stepped)}
