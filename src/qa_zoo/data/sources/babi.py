"""The twenty bAbI tasks (Weston et al. 2015)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from qa_zoo.data.example import Answer, Example, Fact, Passage
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Hub, Row
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.errors import InputError

_ANSWERED_IN_OTHER_WORDS = {6, 7, 9, 10, 17, 18, 19}  # yes or no, a number, a route
_ARCHIVE = "https://s3.amazonaws.com/text-datasets/babi_tasks_1-20_v1-2.tar.gz"


@dataclass
class Babi(PublishedSource):
    """One task. The last tenth of its training stories serves for validation.

    Attributes:
        task: Its number.
        subset: `en` has 1,000 training questions, `en-10k` 10,000.
        supporting_only: Whether a passage holds only the sentences that its answer rests on.
    """

    task: Annotated[int, Field(ge=1, le=20)] = 1
    subset: Literal["en", "en-10k"] = "en"
    supporting_only: bool = False

    folder = "babi"
    protocols = ("accuracy",)
    repeats_itself = True

    @property
    def title(self) -> str:
        size = "1k" if self.subset == "en" else "10k"
        return f"bAbI task {self.task} ({size}{', supporting facts only' * self.supporting_only})"

    @property
    def extractive(self) -> bool:
        return self.task not in _ANSWERED_IN_OTHER_WORDS

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": 1000} if split == "test" else {}

    def release(self, split: str) -> str:
        return f"{self.subset}/qa{self.task}_*_{'test' if split == 'test' else 'train'}.txt"

    def remote(self, split: str) -> Hub:
        if self.subset != "en" or self.supporting_only:
            raise InputError(f"The hub has only the 1k tasks, without supporting facts. Use the release: {_ARCHIVE}")
        return super().remote(split)

    def _hub_files(self, root: Path, split: str) -> list[Path]:
        return super()._hub_files(root, split) if self.subset == "en" else []

    def fingerprint(self, split: str) -> object:
        return [super().fingerprint(split), self.supporting_only, self._is_one_split]

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        stories = _stories(next(members))
        cut = len(stories) - len(stories) // 10
        is_whole = split == "test" or self._is_one_split
        return chain.from_iterable(stories if is_whole else stories[:cut] if split == "train" else stories[cut:])

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        own = (row for row in self.rows(split) if str(row.values.get("task", self.task)) == str(self.task))
        for number, row in enumerate(own, 1):
            sentences = [line.strip() for line in row.text("passage").split("\n") if line.strip()]
            facts: Sequence[int] = row.numbers("supporting") if "supporting" in row.values else ()
            if self.supporting_only:
                if not facts:
                    raise InputError(f"{row.label} names no supporting facts. Use the release: {_ARCHIVE}")
                sentences, facts = [sentences[index] for index in facts], range(len(facts))
            yield Example(
                id=f"{split}-{number}",
                question=row.text("question").strip(),
                passages=(Passage.of_sentences(sentences),),
                answers=(Answer(row.text("answer").strip()),),
                supporting_facts=tuple(Fact("", index) for index in facts),
            )


def _stories(member: Member) -> list[list[Row]]:
    """Read each story's questions. A question's passage is every earlier statement of its story."""
    stories: list[list[Row]] = []
    statements: dict[str, str] = {}
    for number, line in member.lines():
        label, (count, _, text) = f"{member.label}, line {number}", line.replace("\xa0", " ").strip().partition(" ")
        if count == "1":
            stories.append([])
            statements = {}
        try:
            if not count.isdigit() or not stories:
                raise ValueError
            if "\t" not in text and not text.endswith("?"):
                statements[count] = text
                continue
            question, answer, cited = text.split("\t")
            supporting = sorted(set(map(list(statements).index, cited.split())))
        except ValueError as error:
            expected = "a numbered statement, or a question with its answer and supporting lines between tabs"
            raise InputError(f"{label}: expected {expected}.") from error
        values = {"passage": "\n".join(statements.values()), "question": question, "answer": answer}
        stories[-1].append(Row(values | {"supporting": supporting}, label))
    return stories
