"""Question generation from SQuAD's sentences, on the split of Du et al. 2017."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.io import archives
from qa_zoo.data.sources import pretokenized
from qa_zoo.data.sources.parallel import ParallelSource
from qa_zoo.data.sources.squad import Squad
from qa_zoo.data.text.tokenizer import offsets, sentence_starts, words
from qa_zoo.errors import InputError

_SIZES = {"train": 70_484, "validation": 10_570, "test": 11_877}
_NAMES = {"train": "train", "validation": "dev", "test": "test"}
_ARTICLES = "doclist-train.txt"


@dataclass
class SquadQuestions(ParallelSource):
    """A sentence, and a question that it answers. Without Du et al.'s training pairs, they are made from SQuAD.

    Attributes:
        squad: Where SQuAD 1.1 is, if not in `$QA_ZOO_DATA/squad`.
        squad_hub: Its id on the hub, used if it is not on disk.
    """

    squad: str | None = None
    squad_hub: str | None = None

    folder = "squad_questions"
    title = "SQuAD question generation"
    protocols = ("questions",)

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": _SIZES[split]}

    def release(self, split: str) -> str:
        return f"src-{_NAMES[split]}.txt"

    def references(self, split: str) -> str:
        return f"tgt-{_NAMES[split]}.txt"

    def fingerprint(self, split: str) -> object:
        if self._is_made(split):
            return [archives.digest(self.beside(_ARTICLES)), self._squad().fingerprint("train")]
        return super().fingerprint(split)

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        return self._made(tally) if self._is_made(split) else super().examples(split, tally)

    def _is_made(self, split: str) -> bool:
        return split == "train" and not (self._is_one_split or self.holds(split)) and bool(self.beside(_ARTICLES))

    def _squad(self) -> Squad:
        return Squad(self.squad, "train", hub=self.squad_hub)

    def _made(self, tally: Counter[str]) -> Iterator[Example]:
        titles = {line.strip().casefold() for member in self.companion(_ARTICLES) for _, line in member.lines()}
        unmet = set(titles)
        for example in self._squad().examples("train", Counter()):
            if (title := example.passages[0].title.casefold()) not in titles:
                continue
            unmet.discard(title)
            if (span := next((answer.span for answer in example.answers if answer.span), None)) is None:
                tally["questions were left out, as their answers are not in their passages"] += 1
                continue
            starts = _sentence_starts(example.context)
            first, last = starts.searchsorted([span.start, span.end - 1], "right")
            sentences = example.context[starts[first - 1] : starts[last]]
            source, question = (" ".join(words(text)) for text in (sentences, example.question))
            tally["pairs were made from SQuAD"] += 1
            yield Example(example.id, "", (Passage(source),), (Answer(question),), tags=pretokenized.TAGS)
        if unmet == titles:
            raise InputError(f"SQuAD's training split has none of the articles in {_ARTICLES}. Check data.squad.")
        tally.update([f"articles of {_ARTICLES} are not in SQuAD"] * len(unmet))


@lru_cache(1)  # A passage's questions follow one another.
def _sentence_starts(text: str) -> NDArray[np.int64]:
    """Give each sentence's first character, and then the text's end.

    A full stop ends no sentence after an initial, nor unless white space and then no small letter or digit follow.
    """
    tokens, places = words(text), offsets(text)[:, 0]
    starts = [
        at
        for token in sentence_starts(tokens)[1:]
        if text[(at := places[token]) - 1].isspace()
        and not (text[at].islower() or text[at].isdigit())
        and not (len(tokens[token - 2]) == 1 and tokens[token - 2].isalpha())
    ]
    return np.array([0, *starts, len(text)])
