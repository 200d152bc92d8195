"""Read passage and question as one sequence, and answer with one of the training split's answers."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from jaxtyping import Float, Int
from torch import Tensor

from qa_zoo.data.batches import Rows, Text
from qa_zoo.data.cache.table import Features, Table
from qa_zoo.data.evidence import Evidence, Shading
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.text.cloze_questions import with_question
from qa_zoo.data.text.tokenizer import offsets, words
from qa_zoo.data.text.vocabulary import END
from qa_zoo.errors import InputError
from qa_zoo.metrics.accuracy import Accuracy
from qa_zoo.tasks.base import Task

_MOST_LABELS = 500
_PAIRS = re.compile(r"([a-z][0-9])+\?\?[a-z]")


class LabelBatch(NamedTuple):
    """Passage, separator and question as one text, and the right label, counting from 0."""

    steps: Text
    label: Int[Tensor, " B"]


class LabelTask(Task[Any]):
    """Classifies. An answer of several words, such as bAbI's "n,e", is one label. Training fills in both options.

    Attributes:
        form: Whether a step is a word, or a character of a text like `c9k8j3f1??c`.
        labels: The answers that recur in training, up to 500. Fine-tuning adds those of its own data.
    """

    scorer = Accuracy
    reach = "It chooses among the 500 commonest answers that recur in training. Use model=stanford for others"

    def __init__(self, form: Literal["words", "characters"] | None = None, labels: list[str] | None = None) -> None:
        self.form: str | None = form
        self.labels = labels
        self._ids = {_normalised(label): number for number, label in enumerate(labels or ())}

    @property
    def outputs(self) -> int:
        """How many scores a reader gives."""
        return len(self.labels or ()) or 1

    def label_id(self, answer: str) -> int:
        """Give an answer's place among the labels, or -1."""
        return self._ids.get(_normalised(answer), -1)

    def form_of(self, example: Example) -> str:
        """Tell how an example is read: in the task's form or, while it has none, by its looks."""
        return self.form or _text_form(example)

    def learn(self, train: Table) -> dict[str, Any]:
        examples = [train.example(row) for row in range(len(train))]
        is_fine_tuning = bool(self.labels)  # The form is then the earlier data's, and may not be this data's.
        forms = set(map(_text_form if is_fine_tuning else self.form_of, examples))
        form = forms.pop() if len(forms) == 1 else "words"
        found = {"form": form} | self._sizes(form, examples)
        return {option: value for option, value in found.items() if getattr(self, option) != value}

    def _sizes(self, form: str, examples: list[Example]) -> dict[str, Any]:
        """Keep the labels that there are, in their places, and add the answers that recur."""
        spellings: dict[str, str] = {}
        answers = (example.answers[0].text for example in examples if example.answers)
        counts = Counter(spellings.setdefault(_normalised(answer), answer) for answer in answers)
        recurring = sorted(answer for answer, count in counts.most_common(_MOST_LABELS) if count > 1)
        return {"labels": list({_normalised(label): label for label in (*(self.labels or ()), *recurring)}.values())}

    def prepare_example(self, example: Example) -> Example:
        if example.candidates and not self._choices(example):
            known = ", ".join(self.labels or ())[:200]
            raise InputError(f"Question {example.id}: no candidate is among this model's answers, which are {known}.")
        if self.form == "characters" and _text_form(example) != "characters":
            raise InputError(
                f"Question {example.id}: this model reads pairs of a letter and a digit, then ?? and a letter, as in "
                f"c9k8j3f1??c; not '{_characters(example)[:80]}'."
            )
        return with_question(example, f"Question {example.id}") if self.form_of(example) == "words" else example

    def steps(self, example: Example) -> list[str]:
        """Give what the reader is shown at each step."""
        if self._reads_characters(example):
            return list(_characters(example))
        return [*words(example.context), END, *words(example.question)]

    def _reads_characters(self, example: Example) -> bool:
        return self.form_of(example) == "characters" == _text_form(example)

    def featurize(self, example: Example) -> Features:
        right = [self._ids[key] for answer in example.answers if (key := _normalised(answer.text)) in self._ids]
        trainable = bool(example.answers if self.labels is None else right)
        return Features({"steps": self.steps(example)}, {"target": right[:1] or [0]}, trainable)

    def collate(self, rows: Rows) -> Any:
        return LabelBatch(rows.text("steps"), rows.number("target"))

    def _choices(self, example: Example) -> dict[str, int]:
        """Number the answers that are open: the candidates that are labels or, without candidates, all labels."""
        named = example.candidates or self.labels or ()
        return {answer: self._ids[key] for answer in named if (key := _normalised(answer)) in self._ids}

    def decode(self, outputs: Float[Tensor, "B labels"], rows: Rows) -> list[Prediction]:
        predictions = []
        for example, scores in zip(rows.examples, outputs, strict=True):
            choices = self._choices(example)
            predictions.append(Prediction.likeliest(example.id, list(choices), scores[[*choices.values()]].softmax(0)))
        return predictions

    def show(self, explained: Mapping[str, Tensor], rows: Rows) -> list[list[Evidence]]:
        """Draw a dictionary from titles to weights on the steps. Those on the question are left out."""
        return [
            [self._drawn(title, weights[row], example) for title, weights in explained.items()]
            for row, example in enumerate(rows.examples)
        ]

    def _drawn(self, title: str, weights: Tensor, example: Example) -> Evidence:
        if not self._reads_characters(example):
            return Shading.of(title, offsets(example.context), weights.tolist())
        return Shading.of(title, (match.span() for match in re.finditer(r"\S", example.context)), weights.tolist())


def _normalised(answer: str) -> str:
    return " ".join(words(answer))


def _text_form(example: Example) -> str:
    return "characters" if _PAIRS.fullmatch(_characters(example)) else "words"


def _characters(example: Example) -> str:
    """Join passage and question. The letter that is asked for may stand in either."""
    passage, question = ("".join(text.lower().split()) for text in (example.context, example.question))
    return f"{passage.removesuffix('??')}??{question}" if question else passage
