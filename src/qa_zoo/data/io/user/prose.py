"""Questions out of the user's plain text."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from qa_zoo.data.example import Example
from qa_zoo.data.text import cloze_questions
from qa_zoo.data.text.tokenizer import BLANK, Document, count_words, sentence_starts
from qa_zoo.errors import InputError

_STRETCHES, _SHORTEST, _LONGEST = 20, 300, 5000
_TOKENS_FOR_A_BLANK = 200  # Prose has a stray blank at most; with more, the text is meant as questions.


def stretches(texts: Callable[[], Iterator[str]], label: str) -> Iterator[tuple[str, Iterator[Example]]]:
    """Divide texts into stretches of whole sentences, and cut each by itself, since neighbouring questions overlap."""
    counts = count_words(texts())
    if counts[BLANK] * _TOKENS_FOR_A_BLANK > counts.total():
        raise InputError(f"{label} marks blanks with {BLANK}, but has no answers. Save it as a table that has them.")
    common, number = cloze_questions.commonest(counts), 0
    for text in filter(str.strip, texts()):
        document = Document(text)
        tokens, spans = document.words, document.spans
        size, starts = min(max(len(tokens) // _STRETCHES, _SHORTEST), _LONGEST), [0]
        for start in sentence_starts(tokens):
            if start - starts[-1] >= size:
                starts.append(start)
        for start, end in pairwise([*starts, len(tokens)]):
            stretch, number = text[spans[start, 0] : spans[end - 1, 1]], number + 1
            yield stretch, cloze_questions.cut(Document(stretch), str(number), "clause_ends", common)
