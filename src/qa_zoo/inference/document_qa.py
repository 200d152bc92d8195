"""Asking a question of a folder of documents: BM25 finds passages, and a pipeline reads them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qa_zoo.data.example import Example, Passage, Prediction
from qa_zoo.errors import InputError
from qa_zoo.inference.document_index import DocumentIndex
from qa_zoo.inference.pipeline import Pipeline
from qa_zoo.terminal import console, harmless

PASSAGES = 5


@dataclass(frozen=True)
class Found:
    """An answer with its source.

    Attributes:
        prediction: What the pipeline made of the retrieved passages.
        source: The file that the answer stands in; `None` if there is no answer, or it is yes or no.
        line: The answer's line, from 1: in that file, or on its page of a PDF. In a Word file, its paragraph.
        passage: The text around it.
        page: Its page of a PDF, from 1.
    """

    prediction: Prediction
    source: str | None = None
    line: int | None = None
    passage: str | None = None
    page: int | None = None

    @property
    def answer(self) -> str:
        """The answer itself; empty if the documents hold none."""
        return self.prediction.answer

    @property
    def citation(self) -> str:
        """Where the answer stands, in words."""
        if self.source is None:
            return ""
        return f"{self.source}, page {self.page}" if self.page else f"{self.source}:{self.line}"

    def to_json(self) -> dict[str, Any]:
        """Describe it in JSON's types."""
        given = self.prediction.to_json()
        kept = {key: given[key] for key in ("answer", "probability", "ranking")}
        return kept | {"source": self.source, "page": self.page, "line": self.line, "passage": self.passage}


class Library:
    """Some documents, indexed once, and the pipeline that reads them.

    Attributes:
        pipeline: Ranks and reads.
        unread: The files that were not read, each with the reason. They are named on standard error too.
    """

    def __init__(self, pipeline: Pipeline, documents: Path) -> None:
        """Index the documents in a folder or an archive, or one file."""
        self._index = DocumentIndex.of(documents)
        self.pipeline, self.unread = pipeline, self._index.unread
        for reason in self.unread.values():
            console.print(harmless(f"Not read: {reason}"))

    def ask(self, question: str, passages: int = PASSAGES) -> Found:
        """Answer from the `passages` that match the question best. If none matches at all, there is no answer."""
        if not question.strip() or passages < 1:
            raise InputError("Give a question, and at least one passage to read.")
        if not (hits := self._index.search(question, passages)):
            return Found(Prediction("1", "", 0.0))
        excerpts, scores = zip(*hits, strict=True)
        example = Example("1", question, tuple(Passage(own.text, Path(own.source).stem) for own in excerpts))
        (prediction,) = self.pipeline.decide([example], [scores])
        if prediction.span is None:
            return Found(prediction)
        excerpt = excerpts[prediction.span.passage]
        return Found(prediction, excerpt.source, excerpt.line_at(prediction.span.start), excerpt.text, excerpt.page)
