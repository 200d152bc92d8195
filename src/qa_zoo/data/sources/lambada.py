"""LAMBADA (Paperno et al. 2016): guess the last word of a passage from a novel.

The release has no training questions, only novels, so we cut questions from those (Chu et al. 2017).
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import xxhash

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.io import records
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Hub, Row
from qa_zoo.data.sources.base import Size, draw_sample, sample_rank
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.data.text import cloze_questions
from qa_zoo.data.text.tokenizer import BLANK, Document, count_words, offsets, words
from qa_zoo.errors import InputError, MissingSplitError
from qa_zoo.terminal import track

_EVALUATION = ("validation", "test")
_FILES = {
    "train": "train-novels/*.txt",
    "validation": "lambada_development_plain_text.txt",
    "test": "lambada_test_plain_text.txt",
}
_SIZES = {"train": {"novels": 2662}, "validation": {"examples": 4869}, "test": {"examples": 5153}}
_SAMPLED_PER_NOVEL = 50  # A novel gives several hundred questions.
_MOST_SAMPLED_NOVELS = 200  # They are held in memory.


def _last_word_questions(passages: Iterable[Row], split: str) -> Iterator[Example]:
    for number, row in enumerate(passages, 1):
        text = row.text("text").rstrip()
        if len(spans := offsets(text)) < 2 or text.lstrip().startswith(('{"', "[{")):
            raise InputError(f"{row.label}: expected a passage in plain text, ending in the word to guess.")
        answer = text[spans[-1, 0] :]
        context, question = cloze_questions.split_at_blank(text.removesuffix(answer) + BLANK)
        tags = {"answer": "in_passage" if set(words(answer)) <= set(words(context)) else "not_in_passage"}
        yield Example(f"{split}-{number}", question, (Passage(context),), (Answer(answer),), tags=tags)


def _novel_rank(text: str) -> int:
    """Rank a novel by its first words, which are the same in the release and in the hub's copy."""
    return sample_rank(" ".join(text.split(maxsplit=1000)[:1000]))


def _usable_novels(
    texts: Iterable[str], endings: cloze_questions.Endings, tally: Counter[str]
) -> Iterator[tuple[Document, str]]:
    seen = set()
    for given in track(texts, "Cutting questions from novels"):
        tally[Size.NOVELS] += 1
        text = " ".join(given.split())  # The release has line breaks; the hub's copy may not.
        name, novel = xxhash.xxh3_64_hexdigest(text.encode()), Document(text)
        if name in seen:
            tally["novels dropped as copies of others"] += 1
        elif endings.occur_in(novel):
            tally["novels dropped for holding an evaluation passage"] += 1
        else:
            seen.add(name)
            yield novel, name


@dataclass
class Lambada(PublishedSource):
    """The original, tokenised and lower-cased LAMBADA.

    Attributes:
        rule: How training questions are cut; see `cloze_questions.cut`, or `cloze_questions.cut_rare` for `rare_words`.
        subset: `control` makes the test split the control set: passages drawn at random, not chosen to be hard.
    """

    rule: Literal[cloze_questions.Rule, "rare_words"] = field(kw_only=True)
    subset: Literal["control"] | None = None

    folder = "lambada"
    protocols = ("accuracy",)

    @property
    def title(self) -> str:
        return "LAMBADA (the original, tested on its control set)" if self.subset else "LAMBADA (the original)"

    def _is_control(self, split: str) -> bool:
        return split == "test" and self.subset == "control"

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": 5000} if self._is_control(split) else _SIZES[split]

    def release(self, split: str) -> str:
        return "lambada_control_test_data_plain_text.txt" if self._is_control(split) else _FILES[split]

    def remote(self, split: str) -> Hub:
        if self._is_control(split):
            raise InputError(f"The hub's copy of LAMBADA lacks the control set. {self._advice}")
        return super().remote(split)

    def _hub_files(self, root: Path, split: str) -> list[Path]:
        return [] if self._is_control(split) else super()._hub_files(root, split)

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        for member in members:
            if split == "train":
                with member.text() as text:
                    yield Row({"text": text.read()}, member.label)
            else:
                yield from (Row({"text": line}, f"{member.label}, line {number}") for number, line in member.lines())

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        if split == "train":
            return self._from_novels(self._novel_texts, tally)
        return _last_word_questions(self.rows(split), split)

    def sample(self, split: str, tally: Counter[str], size: int) -> Iterator[Example]:
        """Cut a small training sample from a sample of the novels, whose words alone decide which are rare."""
        count = 10 + size // _SAMPLED_PER_NOVEL
        if split == "train" and count <= _MOST_SAMPLED_NOVELS:
            texts = heapq.nsmallest(count, track(self._novel_texts(), "Sampling novels"), key=_novel_rank)
            own: Counter[str] = Counter()
            drawn = list(draw_sample(self._from_novels(lambda: texts, own), size, own))
            if len(texts) == count and own[Size.SAMPLED_FROM] > size:
                tally.update(own | Counter({"novels were drawn at random to cut the sample from": count}))
                return iter(drawn)
        return super().sample(split, tally, size)

    def fingerprint(self, split: str) -> object:
        parts = [super().fingerprint(split)]
        if split == "train":
            parts.append(self.rule)
            for held_out in _EVALUATION:
                with suppress(MissingSplitError):
                    parts.append(self._without_control.fingerprint(held_out))
        return parts

    @property
    def _without_control(self) -> "Lambada":
        """The control set shares boilerplate with novels, so it is no reason to drop one."""
        return replace(self, subset=None) if self.subset else self

    def _novel_texts(self) -> Iterator[str]:
        return (row.text("text") for row in self.rows("train"))

    def _from_novels(self, texts: Callable[[], Iterable[str]], tally: Counter[str]) -> Iterator[Example]:
        held_out: list[str] = []
        for split in _EVALUATION:
            with suppress(MissingSplitError):
                held_out += (row.text("text") for row in self._without_control.rows(split))
        endings = cloze_questions.Endings(held_out)
        counts = count_words(track(texts(), "Counting the novels' words"))
        common, rarity = cloze_questions.commonest(counts), cloze_questions.rarities(counts)
        for novel, name in _usable_novels(texts(), endings, tally):
            if self.rule == "rare_words":
                yield from cloze_questions.cut_rare(novel, name, rarity)
            else:
                yield from cloze_questions.cut(novel, name, self.rule, common)


@dataclass
class LambadaOpenAI(PublishedSource):
    """The test passages as OpenAI prepared them for GPT-2: cased and not tokenised. Scores on the two differ."""

    folder = "lambada_openai"
    protocols = ("accuracy",)
    title = "LAMBADA (OpenAI's version)"
    hub_config = "en"

    def official_size(self, split: str) -> dict[str, int]:
        return _SIZES[split]

    def release(self, split: str) -> str | None:
        return "lambada_test.jsonl" if split == "test" else None

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        return (row for member in members for row in records.json_lines(member))

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        return _last_word_questions(self.rows(split), split)
