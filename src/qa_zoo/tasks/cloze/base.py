"""What the tasks that fill a blank have in common."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.batches import Inputs
from qa_zoo.data.cache.table import Table
from qa_zoo.data.example import Example
from qa_zoo.data.text.affixes import split_affixes, token_offsets
from qa_zoo.data.text.cloze_questions import with_question
from qa_zoo.data.text.tokenizer import BLANK, has_symbols, pieces, with_symbols, words
from qa_zoo.data.text.vocabulary import BEGIN, END
from qa_zoo.metrics.accuracy import Accuracy
from qa_zoo.tasks.affixes import learn_affixes, with_affixes
from qa_zoo.tasks.base import Task

_MOST_ANSWERS = 500


class BlankTask(Task[Inputs]):
    """One short answer, right or wrong. An ordinary question counts as having a blank at its end."""

    scorer = Accuracy

    def prepare_example(self, example: Example) -> Example:
        return with_question(example, f"Question {example.id}")


class CandidateTask(BlankTask[Inputs]):
    """Chooses among an example's candidates or, if it has none, among its passage's words and `answers`.

    Attributes:
        answers: Answers that are not single words of their passages, such as "yes" or "New York". Training fills
            this in with those that recur.
        continued: Whether the passage runs on into the question, as a story does into its last sentence.
        affixes: What is split off words, since answers stop short of it. Training fills this in.
    """

    reach = "Its answers are words of the passage, or candidates. Give the questions candidates"

    def __init__(self, answers: Sequence[str] = (), continued: bool = False, affixes: Sequence[str] = ()) -> None:
        self.answers, self.continued, self.affixes = list(answers), continued, tuple(affixes)

    def passage_words(self, example: Example) -> list[str]:
        """Give the normal form of each token of the passages."""
        return words(split_affixes(example.context, self.affixes))

    def token_answers(self, example: Example, passage: list[str]) -> list[str]:
        """Give the words, joined by spaces, of the answer that each token of `passage_words` stands for."""
        if not has_symbols(example.context):
            return passage
        spellings = zip(passage, self.token_spellings(example), strict=True)
        return [" ".join(words(spelling)) if has_symbols(spelling) else word for word, spelling in spellings]

    def token_spellings(self, example: Example) -> list[str]:
        """Give that answer as it is written there. The 5 of -5 stands for -5, and the C of C++ for C++."""
        context = example.context
        if not has_symbols(context):
            return pieces(split_affixes(context, self.affixes))
        return [context[slice(*with_symbols(context, *span))] for span in self.offsets(example).tolist()]

    def offsets(self, example: Example) -> NDArray[np.int64]:
        return token_offsets(example.context, self.affixes)

    def question_words(self, example: Example) -> tuple[list[str], int]:
        """Give the question's words between a begin and an end token, and the position of its blank."""
        tokens = words(split_affixes(example.question, self.affixes))
        if BLANK not in tokens:
            tokens.append(BLANK)
        return [BEGIN, *tokens, END], len(tokens) - tokens[::-1].index(BLANK)

    def texts(self, passage: list[str], question: list[str]) -> dict[str, list[str]]:
        """Name the passage's and the question's words as readers get them."""
        return {"passage": passage + question[1:-1] if self.continued else passage, "question": question}

    def learn(self, train: Table) -> dict[str, Any]:
        learned = learn_affixes(self, train)
        missed = [example for example in train.untrainable() if example.answers and not example.candidates]
        if learned:
            splitting = with_affixes(self, learned["affixes"])
            missed = [example for example in missed if not splitting.featurize(example).trainable]
        counts = Counter(example.answers[0].text for example in missed)
        if recurring := [answer for answer, count in counts.most_common(_MOST_ANSWERS) if count > 1]:
            learned["answers"] = [*self.answers, *recurring]
        return learned
