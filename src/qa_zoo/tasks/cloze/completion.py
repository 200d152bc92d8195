"""Fill a blank by writing on, as a language model does. It reads the text as it is, with a tokeniser of its own."""

from typing import NamedTuple

from qa_zoo.data.batches import Rows
from qa_zoo.data.cache.table import Features
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.text.tokenizer import BLANK, words
from qa_zoo.tasks.base import REACHABLE, is_right
from qa_zoo.tasks.cloze.base import BlankTask


class Prompt(NamedTuple):
    """The text up to the blank, what follows it, and the candidates if there are any."""

    before: str
    after: str
    candidates: tuple[str, ...]


class CompletionTask(BlankTask[list[Prompt]]):
    """The reader gives each answer that it weighed with its probability."""

    def featurize(self, example: Example) -> Features:
        possible = example.candidates or [gold.text for gold in example.answers if len(words(gold.text)) == 1]
        arrays = {REACHABLE: [int(any(is_right(answer, example) for answer in possible))]}
        return Features({"passage": words(example.context) + words(example.question)}, arrays, trainable=True)

    def collate(self, rows: Rows) -> list[Prompt]:
        prompts = []
        for example in rows.examples:
            before, blank, after = example.question.rpartition(BLANK)
            if not blank:
                before, after = f"\nQuestion: {example.question}\nAnswer: ", ""
            text = f"{example.context} {before.rstrip('_')}"
            prompts.append(Prompt(text, after, example.candidates))
        return prompts

    def decode(self, outputs: list[dict[str, float]], rows: Rows) -> list[Prediction]:
        return [
            Prediction.likeliest(example.id, list(ranking), list(ranking.values()))
            for example, ranking in zip(rows.examples, outputs, strict=True)
        ]
