"""A perfect reader scores 100 on whatever `inspect` calls reachable, in any script and for every task."""

import json
import random
import unicodedata
from itertools import product

import numpy as np
import pytest
import torch

from qa_zoo.config.compose import compose
from qa_zoo.data.batches import Batches, Part
from qa_zoo.data.cache.table import Table
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.text.indexing import Indexing
from qa_zoo.data.text.tokenizer import pieces
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.layers.chunks import Chunks
from qa_zoo.runs.model import build_task
from qa_zoo.tasks.cloze.choice import Choices
from qa_zoo.tasks.generative.base import GenerationTask
from qa_zoo.tasks.multi_hop.supporting_facts import Supported
from qa_zoo.tasks.span.subwords import Pieces
from tests.helpers import example, write_rows

SIGNED = ["-5", "5", "1.5", "15", "C++", "C#", "A", "5%"]
# Names, what may be written onto them, other words, what stands between words, and what ends a sentence.
SCRIPTS = {
    "latin": ("Ankara Oulu Zoë İzmir US New_York", "{} {} {}'da {}ssa l'{} ({}) {}-born", "ran to us the", " ", "."),
    "korean": ("부산 고양이 사과 책 서울_시청 1990년", "{} {}에서 {}는 {}이 {}가 {}이다", "그는 갔다 어제", " ", "."),
    "hindi": ("दिल्ली भारत राम कम काम नई_दिल्ली", "{} {} {}में {}ीय आ{}", "वह गया है", " ", "।"),
    "chinese": ("北京 上海市 京 猫 iPhone", "{} {}的 《{}》", "他 去了 在", "", "。"),
}


def rows(script, count, seed):
    """Questions on two passages. Answers have offsets, candidates or neither; some are absent, or a part of a name."""
    names, frames, fillers = ([word.replace("_", " ") for word in part.split()] for part in SCRIPTS[script][:3])
    (space, stop), chance = SCRIPTS[script][3:], random.Random(seed)

    def sentence(name):
        return (
            space.join([*chance.sample(fillers, 2), chance.choice(frames).format(name), chance.choice(fillers)]) + stop
        )

    for number in range(count):
        answer, *others = chance.sample(names + chance.sample(SIGNED, 2), 3)
        form = chance.choice(["NFC", "NFC", "NFD"])
        first = unicodedata.normalize(form, f"{sentence(others[0])}{space}{sentence(answer)}")
        row = {"id": number, "passages": [first, f"{sentence(others[1])} #{seed}{number}"], "question": fillers[0]}
        row |= {"answer": answer, "answer_start": None, "candidates": []}
        kind = chance.choices(["placed", "unplaced", "candidates", "part", "absent"], [4, 4, 2, 1, 1])[0]
        if kind in ("placed", "part"):
            row["answer"] = unicodedata.normalize(form, answer[: -1 if kind == "part" else None] or answer)
            row["answer_start"] = first.rindex(row["answer"])
        elif kind == "candidates":
            row["candidates"] = sorted([answer, *others])
        elif kind == "absent":
            row["answer"] = chance.choice(["yes", "nowhere"])
        yield row


def chunks(batch):
    """Spread all the probability over the gold answers that the reader may give."""
    probabilities, (starts, ends, others) = torch.zeros(batch.candidates.shape), batch.gold
    for row, span in (ends > 0).nonzero().tolist():
        probabilities[row, starts[row, span], ends[row, span] - starts[row, span] - 1] = 1
    return Chunks.best(probabilities * batch.candidates, others.float())


def characters(batch):
    """As a tokeniser would whose pieces end where the answer does."""
    offsets = torch.tensor([[question.answer or (0, 0)] for question in batch])
    first = torch.zeros(len(batch), 1, dtype=torch.long)
    return Pieces(Chunks(first, first, (offsets[..., 1] > 0).float(), torch.zeros(len(batch), 1)), offsets)


def completions(batch, examples):
    """A language model weighs the candidates, or else writes one word."""
    answers = (example.answers[0].text for example in examples)
    return [
        {answer if prompt.candidates else pieces(answer)[0]: 1.0} for prompt, answer in zip(batch, answers, strict=True)
    ]


def one_hot(numbers, size):
    return torch.nn.functional.one_hot(numbers, size).float()


PERFECT = {
    "attention_sum": lambda b, *_: ((b.mentions == b.answer[:, None]) & (b.mentions > 0)).float(),
    "stanford": lambda b, *_: Choices(one_hot(b.answer, b.sizes.shape[1]), b.passage.mask.float()),
    "language_model": lambda b, examples, _: completions(b, examples),
    "dynamic_chunk": lambda b, *_: chunks(b),
    "transformer_span": lambda b, *_: characters(b),
    "joint_reader_ranker": lambda b, *_: chunks(b.span),
    "hotpot_baseline": lambda b, *_: Supported(chunks(b.span), b.supporting.float(), b.supporting),
    "ap_cnn": lambda b, *_: b.relevant.float(),
    "ntm": lambda b, _, task: 100 * one_hot(b.label, task.outputs),
}


def check(cli, model, perfect):
    """Give the share of the validation examples that is reachable, once a perfect reader has scored 100 on those."""
    data = ["data.train=train.jsonl", "data.validation=dev.jsonl", f"model={model}"]
    config = compose(["data=files", *data])
    corpus, task = Corpus.from_config(config["data"]), build_task(config)
    task = build_task(config | {"task": config["task"] | task.learn(corpus.table("train", task))})
    table = corpus.table("validation", task)
    vocabulary = Vocabulary().extended(corpus.table("train", task).ranked_words(), 1000)
    reachable = task.reachable(table, vocabulary)
    shown = json.loads(cli("inspect", "--data", "files", *data, "--json").out)
    assert shown["validation"]["reachable_percent"] == pytest.approx(100 * len(reachable) / len(table), abs=0.01)

    (batch,) = Batches(table, task, Indexing(vocabulary))[[Part(reachable)]]
    examples = batch.rows.examples
    predictions = task.decode(perfect(batch.inputs, examples, task), batch.rows)
    scores = task.scorer_for(corpus.source)().each(predictions, examples)
    assert [(predictions[row], examples[row]) for row in np.flatnonzero(np.array(scores) < 100 - 1e-9)] == []
    return len(reachable) / len(table)


def cases():
    """Every task in every script. The quick tests give each task one script, in turn."""
    for seed, (row, model), (column, script) in product(range(2), enumerate(PERFECT), enumerate(SCRIPTS)):
        is_quick = seed == 0 and column == (row + 2) % len(SCRIPTS)
        yield pytest.param(script, seed, model, marks=() if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(("script", "seed", "model"), list(cases()))
def test_a_perfect_reader_scores_on_all_that_is_reachable(cli, script, seed, model):
    write_rows("train.jsonl", rows(script, 60, f"t{seed}"))
    write_rows("dev.jsonl", rows(script, 60, f"v{seed}"))
    least = 0 if model == "joint_reader_ranker" else 0.1  # It gives only whole runs of content words.
    assert least < check(cli, model, PERFECT[model]) < 1


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS)
def test_facts_are_reachable_only_if_the_passages_have_them(cli, script):
    for name in ("train", "dev"):
        titled = [
            {
                "context": [[title, [text]] for title, text in zip("AB", row["passages"], strict=True)],
                "question": row["question"],
                "answer": row["answer"],
                "supporting_facts": [["A", 0], ["B", row["id"] % 2]],
            }
            for row in rows(script, 20, name)
        ]
        write_rows(f"{name}.jsonl", titled)
    assert check(cli, "hotpot_sp_cnn", lambda b, *_: Supported(None, b.supporting.float(), b.supporting)) == 0.5
    assert 0 < check(cli, "hotpot_baseline", PERFECT["hotpot_baseline"]) <= 0.5


@pytest.mark.parametrize(
    "script", ["korean", *(pytest.param(s, marks=pytest.mark.slow) for s in SCRIPTS if s != "korean")]
)
def test_the_lead_baseline_reaches_only_references_that_open_their_source(cli, script):
    for name in ("train", "dev"):
        texts = [row["passages"] for row in rows(script, 8, name)]
        write_rows(f"{name}.jsonl", [{"source": " ".join(two), "summary": two[n % 2]} for n, two in enumerate(texts)])

    def lead(batch, examples, _):
        return torch.tensor([len(example.answers[0].text) for example in examples])

    assert check(cli, "lead", lead) == 0.5


def test_a_generator_reaches_words_of_its_source_or_its_vocabulary_within_its_length():
    answers = ["부산에서", "서울", "부산", "서울 서울 서울"]
    task = GenerationTask(max_answer=3)
    table = Table.of([example("그는 부산에서 왔다", "어디?", answer) for answer in answers], task.featurize)
    assert task.reachable(table, Vocabulary().extended(["서울"], 1)).tolist() == [0, 1]


def test_a_file_that_stands_alone_is_inspected_as_if_it_were_trained_on(cli):
    cities = [{"context": f"그는 {city}에서 왔다.", "question": "어디?", "answer": city} for city in ("부산", "대구")]
    shown = json.loads(cli("inspect", "--data", "files", "--path", write_rows("mine.jsonl", cities), "--json").out)
    assert [split["reachable_percent"] for split in shown.values()] == [100]
