"""Every layout of file that we read: how to write some records in it, and how to read them back."""

import csv
import hashlib
import io
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from hypothesis import strategies as st

from qa_zoo.data.conceptnet import edges
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.example import Answer, Example, Passage, Span
from qa_zoo.data.io import archives
from qa_zoo.data.sources.babi import Babi
from qa_zoo.data.sources.base import Source
from qa_zoo.data.sources.cbt import ChildrensBookTest
from qa_zoo.data.sources.cnn_dailymail import CnnDailyMail
from qa_zoo.data.sources.files import Files
from qa_zoo.data.sources.gigaword import Duc, Gigaword
from qa_zoo.data.sources.hotpotqa import HotpotQA
from qa_zoo.data.sources.lambada import Lambada, LambadaOpenAI
from qa_zoo.data.sources.mctest import MCTest
from qa_zoo.data.sources.narrativeqa import NarrativeQA
from qa_zoo.data.sources.news_cloze import CnnCloze
from qa_zoo.data.sources.snli import Snli
from qa_zoo.data.sources.squad import Squad
from qa_zoo.data.sources.squad_questions import SquadQuestions
from qa_zoo.data.sources.wikihop import WikiHop
from qa_zoo.data.sources.wikiqa import WikiQA
from qa_zoo.data.text.vectors import read_vectors
from qa_zoo.inference.score_file import score_file

_CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from(" ,;|\"'\\[{\t\n\r\x85\u2028")
_RESERVED = (r"\newline", r"\tab", "<unk>", "/a/[")  # by MCTest, Gigaword and ConceptNet
_PLAIN = st.text(_CHARACTERS, max_size=8).filter(lambda text: not any(mark in text for mark in _RESERVED))
TEXT = _PLAIN.map("x{}x".format)  # Some layouts give a meaning to how a field begins or ends.
LINE = TEXT.map(lambda text: text.translate(dict.fromkeys(map(ord, "\t\n\r\xa0"))))
WORD = TEXT.map(str.split).map("".join)
WORDS = st.lists(WORD, min_size=1, max_size=3).map(" ".join)
LETTERS = st.text("abéя", min_size=1)

IDS = ("0", "1", "2")


class Record(NamedTuple):
    id: str
    passage: str
    question: str
    answer: str


class Layout(NamedTuple):
    """`write` gives each file's content, as text or in JSON's types. `read` recovers the records' `fields`."""

    write: Callable[[list[Record]], dict[str, Any]]
    read: Callable[[Path], list[Record]]
    texts: st.SearchStrategy[str] = TEXT
    fields: str = "passage question answer"


def listed(name, entry):
    return lambda records: {name: list(map(entry, records))}


def lines(templates):
    return lambda records: {
        name: "".join(template.format(**r._asdict()) + "\n" for r in records) for name, template in templates.items()
    }


def table(header, rows, separator=","):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([header.split(), *rows])
    return text.getvalue()


def examples(source, split="test"):
    def read(folder):
        found = list(source(str(folder)).examples(split, Counter()))
        assert [Example.from_bytes(example.to_bytes()) for example in found] == found
        assert all(isinstance(text, str) for e in found for p in e.passages for text in (p.text, p.title))
        return [Record(e.id, e.context, e.question, e.answers[0].text if e.answers else "") for e in found]

    return read


def squad(records):
    def question(r):
        return {"id": r.id, "question": r.question, "answers": [{"text": r.answer, "answer_start": 0}]}

    paragraphs = [{"context": r.passage, "qas": [question(r)]} for r in records]
    return {"dev-v1.1.json": {"data": [{"title": "T", "paragraphs": paragraphs}]}}


def hotpot(r):
    asked = {"_id": r.id, "question": r.question, "answer": r.answer, "type": "bridge"}
    return asked | {"context": [["T", [r.passage]]], "supporting_facts": [["T", 0]]}


def narrativeqa(records):
    header = "document_id set question_tokenized answer1_tokenized answer2_tokenized"
    return {
        "qaps.csv": table(header, [(r.id, "test", r.question, r.answer, "other") for r in records]),
        "summaries.csv": table("document_id summary_tokenized", [(r.id, r.passage) for r in records]),
    }


def news_stories(records):
    names = [f"{r.id}/{hashlib.sha1(r.id.encode()).hexdigest()}.story" for r in records]
    stories = [f"{r.passage}\n\n@highlight\n\n{r.answer}\n" for r in records]
    return dict(zip(names, stories, strict=True)) | lines({"all_test.txt": "{id}"})(records)


def news_questions(records):
    return {f"test/{r.id}.question": f"url\n\n{r.passage}\n\n@placeholder\n\n@entity1\n" for r in records}


def wikihop(r):
    return {"id": r.id, "query": "q", "answer": r.answer, "candidates": [r.answer], "supports": [r.passage]}


def snli(r):
    return {"sentence1": f"{r.id} {r.passage}", "sentence2": r.answer, "gold_label": "entailment"}


def one_snli_file(folder):
    return examples(lambda path: Snli(str(next(folder.iterdir())), "test"))(folder)


def mctest_stories(folder):
    return examples(MCTest)(folder)[::4]


_MCTEST = "{id}\t\t{passage}" + "\tone: {question}\ta\tb\tc\t{answer}" * 4
_ASKED, _PAIR = "passage question", "passage answer"

RELEASES = {
    "squad": Layout(squad, examples(Squad, "validation")),
    "hotpotqa": Layout(listed("hotpot_dev_distractor_v1.json", hotpot), examples(HotpotQA, "validation")),
    "wikiqa": Layout(
        lines({"WikiQA-test.tsv": "{id}\t{question}\tD\tT\tS\t{passage}\t1"}), examples(WikiQA), LINE, _ASKED
    ),
    "mctest": Layout(lines({"mc500.test.tsv": _MCTEST, "mc500.test.ans": "D\tD\tD\tD"}), mctest_stories, LINE),
    "cbt": Layout(
        lines({"cbtest_NE_test_2500ex.txt": "1 {passage}\n2 {question}\t{answer}\t\ta|b\n"}),
        examples(ChildrensBookTest),
        LINE,
    ),
    "babi": Layout(lines({"en/qa1_a_test.txt": "1 {passage}\n2 {question}\t{answer}\t1"}), examples(Babi), LINE),
    "cnn_cloze": Layout(news_questions, examples(CnnCloze), LINE, "id passage"),
    "lambada": Layout(
        lines({"lambada_test_plain_text.txt": "{passage} . then {answer}"}),
        examples(partial(Lambada, rule="rare_words")),
        LETTERS,
        "answer",
    ),
    "lambada_openai": Layout(
        listed("lambada_test.jsonl", lambda r: {"text": f"{r.passage}. Then {r.answer}"}),
        examples(LambadaOpenAI),
        LETTERS,
        "answer",
    ),
    "narrativeqa": Layout(narrativeqa, examples(NarrativeQA), WORDS),
    "wikihop": Layout(listed("dev.json", wikihop), examples(WikiHop, "validation"), fields="id passage answer"),
    "cnn_dailymail": Layout(news_stories, examples(CnnDailyMail), LINE.map("{}.".format), _PAIR),
    "gigaword": Layout(
        lines({"Giga/input.txt": "{passage}", "Giga/task1_ref0.txt": "{answer}"}), examples(Gigaword), LINE, _PAIR
    ),
    "duc": Layout(
        lines({"input.txt": "{passage}", "task1_ref0.txt": "", "task1_ref1.txt": "{answer}"}),
        examples(Duc),
        LINE,
        _PAIR,
    ),
    "squad_questions": Layout(
        lines({"src-test.txt": "{passage}", "tgt-test.txt": "{answer}"}), examples(SquadQuestions), LINE, _PAIR
    ),
    "snli": Layout(listed("snli_1.0_test.jsonl", snli), one_snli_file, fields="answer"),
}


def hub(source, entry, *more, name="test.jsonl"):
    return Layout(listed(name, entry), examples(source, "test" if "test" in name else "validation"), *more)


def hub_squad(r):
    answers = {"text": [r.answer], "answer_start": [0]}
    return {"id": r.id, "title": "T", "context": r.passage, "question": r.question, "answers": answers}


def hub_hotpot(r):
    context, facts = {"title": ["T"], "sentences": [[r.passage]]}, {"title": ["T"], "sent_id": [0]}
    return r._asdict() | {"context": context, "supporting_facts": facts}


def hub_wikiqa(r):
    return {"question_id": r.id, "question": r.question, "document_title": "T", "answer": r.passage, "label": 1}


def hub_mctest(r):
    options = dict.fromkeys("ABC", "no") | {"D": r.answer}
    return {"story": r.passage, "question": r.question, "answer_options": options, "answer": "D"}


def hub_narrativeqa(r):
    summary, question, answer = ({"tokens": text.split()} for text in r[1:])
    return {"document": {"summary": summary}, "question": question, "answers": [answer]}


HUB = {
    "squad": hub(Squad, hub_squad, name="validation.parquet"),
    "hotpotqa": hub(HotpotQA, hub_hotpot, name="validation.jsonl"),
    "wikiqa": hub(WikiQA, hub_wikiqa, TEXT, _ASKED),
    "mctest": hub(MCTest, hub_mctest),
    "cbt": hub(ChildrensBookTest, lambda r: r._asdict() | {"sentences": [r.passage], "options": ["a", "b"]}),
    "babi": hub(Babi, lambda r: r._asdict() | {"task": 1}, LINE),
    "narrativeqa": hub(NarrativeQA, hub_narrativeqa, WORDS),
    "cnn_dailymail": hub(
        CnnDailyMail, lambda r: {"id": r.id, "article": r.passage, "highlights": r.answer}, TEXT, _PAIR
    ),
}


def own(write, split="test", **more):
    return Layout(write, examples(Files, split), **more)


def spreadsheet(name, separator):
    return lambda records: {name: table("id passage question answer", records, separator)}


def with_choices(r):
    return r._asdict() | {"choices": {"label": ["A", "B"], "text": ["no", r.answer]}}


OWN = {
    "csv": own(spreadsheet("test.csv", ",")),
    "semicolons": own(spreadsheet("test.csv", ";")),
    "tsv": own(spreadsheet("test.tsv", "\t"), texts=LINE),
    "jsonl": own(listed("test.jsonl", with_choices)),
    "parquet": own(listed("test.parquet", Record._asdict)),
    "squad": own(squad, "validation"),
    "titled": own(listed("test.json", hotpot)),
    "pairs": own(listed("test.json", lambda r: {"source": r.passage, "summary": r.answer}), fields=_PAIR),
}


def graph(folder):
    found = (
        edge for path in folder.iterdir() for member in archives.members(path) for edge in edges.read(member, Counter())
    )
    return [Record("", head, relation, tail) for relation, head, tail in found]


def vectors(folder):
    return [Record(*[str(int(vector[0]))] * 4) for vector in read_vectors(folder, 2, [f"w{id}" for id in IDS]).values()]


_ASSERTION = "/a/[]\t/r/IsA\t/c/en/{passage}/n\t/c/en/{answer}\t{{}}"

KNOWLEDGE = {
    "assertions": Layout(lines({"edges.csv": _ASSERTION}), graph, LINE.filter(lambda text: "/" not in text), _PAIR),
    "triples": Layout(lines({"edges.txt": "{passage}\tIsA\t{answer}"}), graph, LINE, _PAIR),
    "named": Layout(lambda records: {"edges.csv": table("id head relation tail", records)}, graph),
    "rows": Layout(listed("edges.jsonl", lambda r: {"rel": r.question, "arg1": r.passage, "arg2": r.answer}), graph),
    "glove": Layout(lines({"glove.txt": "{passage} 9 9\nw{id} {id} -1e-3"}), vectors, WORD, "id"),
}


@dataclass
class Gold(Source):
    size: int = len(IDS)
    title = "gold"

    def fingerprint(self, split):
        return self.size

    def examples(self, split, tally):
        return (Example(id, "?", (Passage("x"), Passage("y")), (Answer("x", Span(0, 0, 1)),)) for id in IDS)


def graded(protocol):
    def read(folder):
        evaluation, _ = score_file(next(folder.iterdir()), Corpus(Gold()), "test", protocol)
        assert all(0 <= score <= 100 for score in evaluation.scores.values())
        return [Record(given.id, "", "", given.answer) for _, given, _ in evaluation.answered]

    return read


def prediction(r):
    return r._asdict() | {"probability": 0.5, "span": [0, 0, 1], "facts": [["T", 0]], "relevance": [0.5, 0.1]}


def hotpot_predictions(records):
    return {"given.json": {"answer": {r.id: r.answer for r in records}, "sp": {r.id: [["T", 0]] for r in records}}}


PREDICTIONS = {
    "records": Layout(listed("given.jsonl", prediction), graded("hotpotqa"), fields="id answer"),
    "list": Layout(listed("given.json", prediction), graded("trec"), fields="id answer"),
    "by_id": Layout(
        lambda records: {"given.json": {r.id: r.answer for r in records}}, graded("squad"), fields="answer"
    ),
    "hotpotqa": Layout(hotpot_predictions, graded("hotpotqa"), fields="id answer"),
    "lines": Layout(lines({"given.txt": "{answer}"}), graded("squad"), LINE, "answer"),
    "printed": Layout(lines({"given.tsv": "{id}\t{answer}\t0.500"}), graded("squad"), LINE, "id answer"),
    "trec": Layout(lines({"given.rank": "{id} 0 1 0 0.5 {answer}"}), graded("trec"), WORD, "id"),
}

_KINDS = {"release": RELEASES, "hub": HUB, "own": OWN, "knowledge": KNOWLEDGE, "predictions": PREDICTIONS}
LAYOUTS = {f"{kind}-{name}": layout for kind, layouts in _KINDS.items() for name, layout in layouts.items()}
