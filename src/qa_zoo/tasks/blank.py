"""What the tasks that fill a blank have in common."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from qa_zoo.data.batches import Inputs
from qa_zoo.data.cutting import with_question
from qa_zoo.data.example import Example
from qa_zoo.data.table import Table
from qa_zoo.data.tokens import BLANK, words
from qa_zoo.data.vocabulary import BEGIN, END
from qa_zoo.metrics.accuracy import Accuracy
from qa_zoo.tasks.base import Task

_MOST_ANSWERS = 500


class BlankTask(Task[Inputs]):
    """One short answer, right or wrong. An ordinary question counts as having a blank at its end."""

    scorer = Accuracy

    def pose(self, example: Example) -> Example:
        return with_question(example, f"Question {example.id}")


class CandidateTask(BlankTask[Inputs]):
    """Chooses among an example's candidates or, if it has none, among its passage's words and `answers`.

    Attributes:
        answers: Answers that are not single words of their passages, such as "yes" or "New York". Training fills
            this in with those that recur.
        continued: Whether the passage runs on into the question, as a story does into its last sentence.
    """

    reach = "Its answers are words of the passage, or candidates. Give the questions candidates"

    def __init__(self, answers: Sequence[str] = (), continued: bool = False) -> None:
        self.answers, self.continued = list(answers), continued

    def texts(self, passage: list[str], question: list[str]) -> dict[str, list[str]]:
        """Name a passage and a `framed` question as readers get them."""
        return {"passage": passage + question[1:-1] * self.continued, "question": question}

    def learn(self, train: Table) -> dict[str, Any]:
        missed = Counter(e.answers[0].text for e in train.untrainable() if e.answers and not e.candidates)
        recurring = [answer for answer, count in missed.most_common(_MOST_ANSWERS) if count > 1]
        return {"answers": [*self.answers, *recurring]} if recurring else {}


def framed(question: str) -> tuple[list[str], int]:
    """Give a question's words between a begin and an end token, and the position of its blank."""
    tokens = words(question)
    tokens = [BEGIN, *tokens, *[BLANK] * (BLANK not in tokens), END]
    return tokens, len(tokens) - 1 - tokens[::-1].index(BLANK)
