"""Checking an answer by asking whether its sentence entails it. The paper only names this step; the form is ours."""

import re
from collections.abc import Sequence

import torch

from qa_zoo.data.example import Example, Span
from qa_zoo.data.text.token_features import Marked
from qa_zoo.errors import InputError
from qa_zoo.layers.pretrained import Pretrained, encodable
from qa_zoo.terminal import track

_WH_PHRASE = re.compile(r"\b(how (many|much|long|old|far)|who(m|se)?|what|which|when|where|why|how)\b", re.IGNORECASE)
_PAIRS_AT_ONCE = 32


def hypothesis(question: str, answer: str) -> str:
    """Put the answer in the place of the question's wh-phrase, or else after it."""
    statement, replaced = _WH_PHRASE.subn(lambda _: answer, question.strip().rstrip("?").rstrip(), count=1)
    return f"{statement}." if replaced else f"{statement} {answer}."


def premise(example: Example, span: Span) -> str:
    """Give the sentence, or the sentences, that a span lies in."""
    marked = Marked(example)
    first, last = marked.sentence_starts.searchsorted(marked.covering(span), "right") - 1
    return example.context[marked.sentence_offsets[first, 0] : marked.sentence_offsets[last, 1]]


class Entailment:
    """Any sequence classifier that has a label `entailment`."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.pretrained, self._device = Pretrained(name, "AutoModelForSequenceClassification").to(device), device
        labels = {label.lower(): number for number, label in self.pretrained.model.config.id2label.items()}
        if "entailment" not in labels:
            raise InputError(f"{name} has the labels {', '.join(labels)}. Give a classifier that has 'entailment'.")
        self._entailed = labels["entailment"]

    @torch.inference_mode()
    def log_probabilities(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Judge premises and hypotheses."""
        order, found = sorted(range(len(pairs)), key=lambda pair: -sum(map(len, pairs[pair]))), [0.0] * len(pairs)
        for start in track(range(0, len(order), _PAIRS_AT_ONCE), "Checking entailment"):
            some = order[start : start + _PAIRS_AT_ONCE]
            sides = ([encodable(pairs[pair][side]) for pair in some] for side in (0, 1))
            inputs = self.pretrained.tokenizer(
                *sides, padding=True, truncation=True, max_length=self.pretrained.limit, return_tensors="pt"
            )
            judged = self.pretrained.model(**inputs.to(self._device)).logits.log_softmax(1)[:, self._entailed]
            for pair, value in zip(some, judged.tolist(), strict=True):
                found[pair] = value
        return found
