"""HotpotQA (Yang et al. 2018): questions that take two Wikipedia paragraphs to answer, and the sentences that do it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.io import records, titled_passages
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Row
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

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": _SIZES[split]}

    def release(self, split: str) -> str | None:
        if split == "train":
            return "hotpot_train_v1*.json"
        if split == "test" and self.subset == "distractor" and not self._is_one_split:
            return None
        return f"hotpot_{'dev' if split == 'validation' else split}_{self.subset}_v1.json"

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        return records.json_records(next(members))

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        lack = InputError(f"{self._local} is not a JSON list of HotpotQA's questions. Try data=files.")
        for number, row in enumerate(records.at_least_one(self.rows(split), lack), 1):
            passages = titled_passages.passages(row.values.get("context"), f"{row.label}, context")
            cited = row.values.get("supporting_facts") or []
            facts = titled_passages.facts(cited, f"{row.label}, supporting_facts", passages, tally)
            answers = (Answer(row.text("answer")),) if row.values.get("answer") else ()
            tags = {key: row.text(key) for key in ("type", "level") if row.values.get(key)}
            yield Example(row.id(number), row.text("question"), passages or (Passage(""),), answers, (), facts, tags)
