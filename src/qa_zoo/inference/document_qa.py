"""Asking a question of a folder of text files: BM25 finds passages, and a pipeline reads them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qa_zoo.data.example import Example, Passage, Prediction
from qa_zoo.data.text import tokenizer
from qa_zoo.data.text.retrieval import BM25
from qa_zoo.errors import InputError
from qa_zoo.inference.documents import Documents
from qa_zoo.inference.pipeline import Pipeline
from qa_zoo.terminal import console, harmless

_PARAGRAPH = re.compile(r"\S.*(?:\n[^\S\n]*\S.*)*")
_SHORTEST, _LONGEST = 200, 1200  # characters


class _Excerpt(NamedTuple):
    source: str
    line: int
    text: str


@dataclass(frozen=True)
class Found:
    """An answer with its source.

    Attributes:
        prediction: What the pipeline made of the retrieved passages.
        source: The file that the answer stands in; `None` if there is no answer, or it is yes or no.
        line: The answer's line in that file, from 1.
        passage: The text around it.
    """

    prediction: Prediction
    source: str | None = None
    line: int | None = None
    passage: str | None = None

    @property
    def answer(self) -> str:
        """The answer itself."""
        return self.prediction.answer

    def to_json(self) -> dict[str, Any]:
        """Describe it in JSON's types."""
        given = self.prediction.to_json()
        kept = {key: given[key] for key in ("answer", "probability", "ranking")}
        return kept | {"source": self.source, "line": self.line, "passage": self.passage}


def _passage_spans(text: str) -> Iterator[tuple[int, int]]:
    """Divide a text into paragraphs. A short one, such as a heading, joins the next; a long one is cut at sentences."""
    start = end = None
    for paragraph in _PARAGRAPH.finditer(text):
        start, end = paragraph.start() if start is None else start, paragraph.start() + len(paragraph[0].rstrip())
        if end - start > _LONGEST:
            first, document = start, tokenizer.Document(text[start:end])
            words = document.spans[:, 0] + first
            openings = words[tokenizer.sentence_starts(document.words)]
            while end - start > _LONGEST:
                cuts = (places[places.searchsorted(start + _LONGEST, "right") - 1] for places in (openings, words))
                cut = int(next((place for place in cuts if place > start + _SHORTEST), start + _LONGEST))
                yield start, cut
                start = cut
        if end - start >= _SHORTEST:
            yield start, end
            start = None
    if start is not None and end is not None:
        yield start, end


def _excerpts(source: str, text: str) -> Iterator[_Excerpt]:
    line, counted = 1, 0
    for start, end in _passage_spans(text):
        line, counted = line + text.count("\n", counted, start), start
        if passage := text[start:end].rstrip():
            yield _Excerpt(source, line, passage)


class Library:
    """Some documents, indexed once, and the pipeline that reads them.

    Attributes:
        pipeline: Ranks and reads.
        unread: The files that were not read, such as PDFs, each with the reason. They are named on standard error too.
    """

    def __init__(self, pipeline: Pipeline, documents: Path) -> None:
        """Index the text files in a folder or an archive, whatever their suffixes and encodings, or one file."""
        read = Documents(documents)
        self.pipeline, self.unread = pipeline, read.unread
        for reason in self.unread.values():
            console.print(harmless(f"Not read: {reason}"))
        self._excerpts = [excerpt for source, text in read.texts for excerpt in _excerpts(source, text)]
        if not self._excerpts:
            raise InputError(f"{documents} holds no text that can be read. Give a folder of text files.")
        self._index = BM25(
            [f"{Path(excerpt.source).stem.replace('_', ' ')} {excerpt.text}" for excerpt in self._excerpts]
        )

    def ask(self, question: str, passages: int = 5) -> Found:
        """Answer from the `passages` that match the question best. If none matches at all, there is no answer."""
        if not question.strip() or passages < 1:
            raise InputError("Give a question, and at least one passage to read.")
        scores = self._index.scores(question)
        best = [place for place in np.argsort(-scores, kind="stable")[:passages] if scores[place] > 0]
        if not best:
            return Found(Prediction("1", "", 0.0))
        excerpts = [self._excerpts[place] for place in best]
        example = Example(
            "1", question, tuple(Passage(excerpt.text, Path(excerpt.source).stem) for excerpt in excerpts)
        )
        (prediction,) = self.pipeline.decide([example], [scores[best].tolist()])
        if prediction.span is None:
            return Found(prediction)
        source, line, text = excerpts[prediction.span.passage]
        return Found(prediction, source, line + text.count("\n", 0, prediction.span.start), text)
