"""SQuAD's protocol, as in `evaluate-v2.0.py`, which also covers version 1.1."""

import re
import string
from collections import Counter
from typing import ClassVar

from qa_zoo.data.example import Example, Prediction
from qa_zoo.metrics.base import MeanScorer

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(a|an|the)\b")
_QUESTION_WORD = re.compile(r"\b(what|which|who|when|where|why|how many|how much|how)(?:m|se)?\b")
_LONGEST = 10


def official_normalize(answer: str) -> str:
    """Lower the case, and drop ASCII punctuation, articles and extra spaces."""
    return " ".join(_ARTICLE.sub(" ", answer.lower().translate(_NO_PUNCTUATION)).split())


def token_overlap(given: str, gold: str) -> tuple[float, float]:
    """Give the precision and the recall of two normalised answers' words."""
    predicted, expected = given.split(), gold.split()
    shared = (Counter(predicted) & Counter(expected)).total()
    return (shared / len(predicted), shared / len(expected)) if shared else (0.0, 0.0)


def f1_score(precision: float, recall: float) -> float:
    """Give the harmonic mean."""
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


class Squad(MeanScorer):
    """Word overlap and exact match, each with its best reference. Where there is none, only no answer is right."""

    protocol = "squad"
    names: ClassVar[tuple[str, ...]] = ("f1", "exact_match")

    def normalize(self, answer: str, example: Example) -> str:
        """Give the form in which answers are compared."""
        return official_normalize(answer)

    def judge(self, prediction: Prediction, example: Example) -> tuple[float, float]:
        given = self.normalize(prediction.answer, example)
        golds = {self.normalize(answer.text, example) for answer in example.answers} - {""}
        if not golds:
            return float(not given), float(not given)
        return max(f1_score(*token_overlap(given, gold)) for gold in golds), float(given in golds)

    def tags(self, example: Example) -> dict[str, str]:
        question_word = _QUESTION_WORD.search(example.question.lower())
        tags = {"question": question_word[1].replace(" ", "_") if question_word else "other"}
        if example.answers:
            length = len(example.answers[0].text.split())
            tags["answer_words"] = f"{length:02}" if length <= _LONGEST else f"over_{_LONGEST}"
        return example.tags | tags
