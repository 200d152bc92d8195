"""SQuAD's scores on users' data."""

from qa_zoo.data.answers import normalize_answer
from qa_zoo.data.example import Example
from qa_zoo.metrics.squad import Squad


class Tokens(Squad):
    """`normalize_answer` says which answers are the same, and F1 counts its tokens."""

    protocol = "tokens"

    def normalize(self, answer: str, example: Example) -> str:
        return normalize_answer(answer, example.candidates)
