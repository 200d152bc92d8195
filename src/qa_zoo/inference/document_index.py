"""Documents cut into passages and indexed. The index stays in the cache until a file changes."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from qa_zoo.data.cache.code_hash import code_hash
from qa_zoo.data.cache.store import open_entry
from qa_zoo.data.text import tokenizer
from qa_zoo.data.text.retrieval import BM25
from qa_zoo.errors import InputError
from qa_zoo.inference.documents import Documents, Text

_PARAGRAPH = re.compile(r"\S.*(?:\n[^\S\n]*\S.*)*")
_SHORTEST, _LONGEST = 200, 1200  # characters
_CONTENTS = "index.json"


class Excerpt(NamedTuple):
    """A passage of a `Text`, whose other fields it has, and the number of line feeds before it."""

    source: str
    text: str
    page: int | None
    line_feeds: int
    before: int

    def line_at(self, offset: int) -> int:
        """Give the line, from 1, of a character of the passage."""
        return 1 + (self.before + self.text.count("\n", 0, offset)) // self.line_feeds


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


def _excerpts(whole: Text) -> Iterator[Excerpt]:
    before, counted = 0, 0
    for start, end in _passage_spans(whole.text):
        before, counted = before + whole.text.count("\n", counted, start), start
        if passage := whole.text[start:end].rstrip():
            yield Excerpt(whole.source, passage, whole.page, whole.line_feeds, before)


class DocumentIndex:
    """Finds the passages that share words with a question.

    Attributes:
        unread: The files that were not read, each with the reason.
    """

    def __init__(self, folder: Path) -> None:
        stored = json.loads((folder / _CONTENTS).read_text())
        self.unread: dict[str, str] = stored["unread"]
        self._excerpts = [Excerpt(*fields) for fields in stored["excerpts"]]
        self._bm25 = BM25.load(folder)

    @classmethod
    def of(cls, path: Path) -> "DocumentIndex":
        """Open the index of a folder, an archive or a file, and build it first if it is not up to date."""
        documents = Documents(path)

        def write(folder: Path) -> None:
            excerpts = [excerpt for text in documents.read() for excerpt in _excerpts(text)]
            if not excerpts:
                reasons = "".join(f" {reason}" for reason in documents.unread.values())
                raise InputError(f"{path} holds no text that can be read.{reasons}")
            BM25([f"{Path(e.source).stem.replace('_', ' ')} {e.text}" for e in excerpts]).save(folder)
            (folder / _CONTENTS).write_text(json.dumps({"unread": documents.unread, "excerpts": excerpts}))

        key = repr((code_hash(cls), documents.unread, [_version(file) for file in documents.files]))
        return open_entry(f"documents-{xxhash.xxh3_64_hexdigest(key.encode())}", write, cls)

    def search(self, question: str, count: int) -> list[tuple[Excerpt, float]]:
        """Give the best passages with their scores, but none that shares no word with the question."""
        scores = self._bm25.scores(question)
        best = np.argsort(-scores, kind="stable")[:count]
        return [(self._excerpts[place], float(scores[place])) for place in best if scores[place] > 0]


def _version(file: Path) -> tuple[object, ...]:
    status = file.stat()
    return str(file), str(file.absolute()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
