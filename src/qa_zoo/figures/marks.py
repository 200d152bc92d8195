"""Where the given and the gold answer, and the chosen and the gold sentences, stand in an example's passages."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from qa_zoo.data.example import Answer, Example, Fact, Prediction, Span
from qa_zoo.data.text.token_features import Marked
from qa_zoo.tasks.multi_hop.supporting_facts import with_distinct_titles

_MOST_MENTIONS, _LONGEST_SOUGHT = 20, 200


class Mark(NamedTuple):
    """Some characters of a passage, with their class in the style sheet."""

    passage: int
    start: int
    end: int
    kind: str


def is_facts_only(prediction: Prediction) -> bool:
    """Tell whether a reader named supporting facts and weighed no answer."""
    return prediction.facts is not None and not (prediction.answer or prediction.ranking)


def named(facts: Iterable[Fact]) -> list[str]:
    """Write facts as a title and a sentence's number."""
    return [f"{title} #{number}".strip() for title, number in facts]


def gold_texts(example: Example, prediction: Prediction) -> list[str]:
    """Give what the prediction is judged against."""
    if is_facts_only(prediction):
        return named(example.supporting_facts)
    return list(dict.fromkeys(answer.text for answer in example.answers))


def marks(example: Example, prediction: Prediction) -> list[Mark]:
    """Mark the answers as `given` and `gold`, and the facts as `chosen` and `support`."""
    found = []
    if not is_facts_only(prediction):
        given = [Answer(prediction.answer, prediction.span)]
        for kind, answers in (("given", given), ("gold", example.answers)):
            if prediction.facts is not None:  # A multi-hop reader's yes or no stands nowhere.
                answers = [answer for answer in answers if answer.span or answer.text.lower() not in ("yes", "no")]
            found += [Mark(*span, kind) for answer in answers for span in _places(example, answer)]
    if prediction.facts is not None:
        sentences = _sentences(example)
        for kind, facts in (("chosen", prediction.facts), ("support", example.supporting_facts)):
            found += [Mark(*sentences[fact], kind) for fact in facts if fact in sentences]
    return list(dict.fromkeys(found))


def _places(example: Example, answer: Answer) -> Iterable[Span]:
    """Give an answer's own place, or else those where its text stands, as whole words if it does anywhere."""
    if answer.span:
        return [answer.span]
    if not 0 < len(answer.text.strip()) <= _LONGEST_SOUGHT:
        return []
    text = re.escape(answer.text.strip())
    patterns = [rf"(?<!\w){text}(?!\w)"] if answer.text.isascii() else [rf"(?<!\w){text}(?!\w)", text]
    for pattern in patterns:
        spans = (
            Span(number, *match.span())
            for number, passage in enumerate(example.passages)
            for match in re.finditer(pattern, passage.text, re.IGNORECASE)
        )
        if found := list(islice(spans, _MOST_MENTIONS)):
            return found
    return []


def _sentences(example: Example) -> dict[Fact, Span]:
    marked = Marked(example if example.supporting_facts else with_distinct_titles(example))
    passages, starts = marked.passages[marked.sentence_starts].tolist(), example.passage_starts
    return {
        fact: Span(passage, start - starts[passage], end - starts[passage])
        for fact, passage, (start, end) in zip(marked.facts, passages, marked.sentence_offsets.tolist(), strict=True)
    }


def segments(text: str, own: Sequence[Mark]) -> Iterator[tuple[str, list[str]]]:
    """Cut a passage wherever one of its marks starts or ends, and give each piece with the kinds that cover it."""
    opening: dict[int, list[Mark]] = {}
    for mark in own:
        opening.setdefault(mark.start, []).append(mark)
    covering: list[Mark] = []
    for start, end in pairwise(sorted({0, len(text), *opening, *(mark.end for mark in own)})):
        covering = [mark for mark in covering + opening.get(start, []) if mark.end > start]
        yield text[start:end], list(dict.fromkeys(mark.kind for mark in covering))
