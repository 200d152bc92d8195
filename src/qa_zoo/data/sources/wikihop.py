"""WikiHop (Welbl et al. 2018): choose the entity that completes a fact, from documents that must be read together."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.io import records
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Row
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.errors import InputError

_SIZES = {"train": 43_738, "validation": 5129}
_FILES = {"train": "train.json", "validation": "dev.json"}
_MASK = "___MASK"


@dataclass
class WikiHop(PublishedSource):
    """The unmasked questions. Documents come in Bauer et al. 2018's order, the nearest to the query first.

    Attributes:
        stop_words: Those that Bauer et al. keep out of ConceptNet paths.
    """

    folder = "wikihop"
    title = "WikiHop"
    protocols = ("accuracy",)
    stop_words: ClassVar = tuple(
        """a also an and are as by city for from in is it its of on or that the to was which with
        's , . -lrb- -rrb- `` ''""".split()  # noqa: SIM905
    )

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": _SIZES[split]}

    def release(self, split: str) -> str | None:
        return self.within("wikihop", "*.json*") + _FILES[split] if split in _FILES else None  # MedHop lies beside it.

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        return records.json_records(next(members))

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        for number, row in enumerate(self.rows(split), 1):
            candidates, documents = row.texts("candidates"), row.texts("supports")
            if any(candidate.startswith(_MASK) for candidate in candidates):
                tally["masked questions were left out"] += 1
                continue
            question = row.text("question" if "question" in row.values else "query").replace("_", " ")
            if not (question.strip() and candidates and documents):
                raise InputError(f"{row.label}: the query, the candidates or the supports are empty. Fill them in.")
            passages = tuple(map(Passage, _nearest_first(documents, question)))
            answers = (Answer(row.text("answer")),) if "answer" in row.values else ()
            yield Example(row.id(number), question, passages, answers, tuple(candidates))


def _nearest_first(documents: list[str], query: str) -> list[str]:
    """Sort by the cosine of TF-IDF vectors that are fitted on these documents alone. Ties keep their order."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(strip_accents="unicode")
    if not any(map(vectorizer.build_analyzer(), documents)):  # It refuses to fit without any word.
        return documents
    similarity = vectorizer.fit_transform(documents) @ vectorizer.transform([query]).toarray()[0]
    return [documents[place] for place in np.argsort(-similarity, kind="stable")]
