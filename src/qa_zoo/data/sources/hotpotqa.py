"""HotpotQA (Yang et al. 2018): questions that take two Wikipedia paragraphs to answer, and the sentences that do it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

from qa_zoo.data import rows
from qa_zoo.data.example import Answer, Example, Fact, Passage
from qa_zoo.data.files import Member
from qa_zoo.data.rows import Row
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.errors import InputError

_SIZES = {"train": 90_447, "validation": 7405, "test": 7405}


@dataclass
class HotpotQA(PublishedSource):
    """Any number of paragraphs, blank sentences, facts out of range and questions without labels are all kept.

    Attributes:
        subset: `distractor` hides the two gold paragraphs among eight others. `fullwiki` has what a search engine
            found, and a test split without answers.
    """

    subset: Literal["distractor", "fullwiki"] = "distractor"

    folder = "hotpotqa"
    protocols = ("hotpotqa", "facts", "trec")

    @property
    def title(self) -> str:
        return f"HotpotQA ({self.subset})"

    @property
    def hub_config(self) -> str:
        return self.subset

    def labelled(self, split: str) -> bool:
        return split != "test" or self._is_one_split

    def has(self, split: str) -> bool:
        return super().has(split) or (self.path is not None and Path(self.path).expanduser().is_file())

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": _SIZES[split]}

    def release(self, split: str) -> str | None:
        if split == "train":
            return "hotpot_train_v1*.json"
        if split == "test" and self.subset == "distractor" and not getattr(self, "_is_one_split", False):
            return None
        return f"hotpot_{'dev' if split == 'validation' else split}_{self.subset}_v1.json"

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        found = False
        for row in rows.json_records(member := next(members)):
            columns = {"context": _columns(row, "context", "sentences")}
            if "supporting_facts" in row.values:
                columns["supporting_facts"] = _columns(row, "supporting_facts", "sent_id")
            found = True
            yield Row({"id": row.values.get("_id"), **row.values, **columns}, row.label)
        if not found:
            raise InputError(f"{member.label} is not a JSON list of HotpotQA's questions. Try data=files.")

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        for row in self.rows(split):
            passages = _passages(row.record("context"))
            facts: tuple[Fact, ...] = ()
            if row.values.get("supporting_facts") is not None:
                given = row.record("supporting_facts")
                facts = tuple(map(Fact, given.texts("title"), given.numbers("sent_id")))
            sizes = {passage.title: len(passage.sentences) for passage in passages}
            if absent := sum(not 0 <= sentence < sizes.get(title, 0) for title, sentence in facts):
                tally["supporting facts are not among their questions' sentences"] += absent
            answers = (Answer(row.text("answer")),) if row.values.get("answer") else ()
            tags = {key: row.text(key) for key in ("type", "level") if row.values.get(key)}
            yield Example(row.text("id"), row.text("question"), passages or (Passage(""),), answers, (), facts, tags)


def _columns(row: Row, key: str, second: str) -> dict[str, list[Any]]:
    """Turn the release's list of pairs into the hub's pair of lists."""
    pairs = row.values.get(key)
    if not isinstance(pairs, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise InputError(f"{row.label}: expected '{key}' to be a list of pairs, each of a title and its {second}.")
    return {"title": [title for title, _ in pairs], second: [other for _, other in pairs]}


def _passages(context: Row) -> tuple[Passage, ...]:
    """Sentences mostly bring their own leading space; one is added only where two words would run together."""
    titles, paragraphs = context.texts("title"), context.values.get("sentences")
    if not isinstance(paragraphs, list) or len(paragraphs) != len(titles):
        raise InputError(f"{context.label}: expected a list of sentences for each of the {len(titles)} titles.")
    passages = []
    for title, paragraph in zip(titles, paragraphs, strict=True):
        sentences = Row({"sentences": paragraph}, context.label).texts("sentences")
        spaced = [" " * bool(number and text[:1].strip()) + text for number, text in enumerate(sentences)]
        passages.append(Passage("".join(spaced), title, tuple(accumulate(map(len, spaced), initial=0))[:-1]))
    return tuple(passages)
