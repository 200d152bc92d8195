"""Changes to an example that show whether a reader reads. Each gives `None` where it does not apply."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from qa_zoo.data.example import Example, Fact, Passage, Span
from qa_zoo.data.text.tokenizer import BLANK, is_stop_word, offsets, sentence_starts, words
from qa_zoo.inference.entailment import hypothesis

_WORD = re.compile(r"[^\W\d_]+")


class Perturbations:
    """Changes examples of one split, from which it also draws wrong answers. Each change is seeded by the id."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        texts = {text for example in examples for text in (example.context, example.question)}
        self._lower_case = {word for text in texts for word in _WORD.findall(text) if word.islower()}

    def by_name(self) -> dict[str, Callable[[Example], Example | None]]:
        """List the changes, under the names that results show."""
        return {
            "question removed": self.without_question,
            "sentences shuffled": self.shuffled,
            "names swapped": self.with_names_swapped,
            "distracting sentence added": self.with_distractor,
        }

    def without_question(self, example: Example) -> Example | None:
        """Leave only the blank, or a question mark."""
        if not example.question.strip():
            return None
        return replace(example, question=BLANK if BLANK in example.question else "?")

    def shuffled(self, example: Example) -> Example | None:
        """Put each passage's sentences into another order. Supporting facts follow theirs."""
        chance, passages = random.Random(example.id), []
        places: dict[Fact, Fact] = {}
        for passage in example.passages:
            sentences = _sentences(passage)
            order = _another_order(len(sentences), chance)
            passages.append(_joined(passage, [sentences[number] for number in order]))
            places |= {Fact(passage.title, old): Fact(passage.title, new) for new, old in enumerate(order)}
        if all(old == new for old, new in places.items()):
            return None
        facts = tuple(places.get(fact, fact) for fact in example.supporting_facts)
        return _relocated(replace(example, passages=tuple(passages), supporting_facts=facts))

    def with_names_swapped(self, example: Example) -> Example | None:
        """Permute an example's names throughout, the answers included. A reader that reads loses nothing."""
        names = list(dict.fromkeys(filter(self._is_name, _WORD.findall(example.context))))
        if len(names) < 2:
            return None
        order = _another_order(len(names), random.Random(example.id))
        new_names = {name: names[number] for name, number in zip(names, order, strict=True)}

        def swapped(text: str) -> str:
            return _WORD.sub(lambda word: new_names.get(word[0], word[0]), text)

        passages = [
            _joined(passage._replace(title=swapped(passage.title)), list(map(swapped, _sentences(passage))))
            for passage in example.passages
        ]
        changed = replace(
            example,
            question=swapped(example.question),
            passages=tuple(passages),
            answers=tuple(answer._replace(text=swapped(answer.text)) for answer in example.answers),
            candidates=tuple(map(swapped, example.candidates)),
            supporting_facts=tuple(Fact(swapped(title), number) for title, number in example.supporting_facts),
        )
        return _relocated(changed)

    def with_distractor(self, example: Example) -> Example | None:
        """End the last passage with a sentence that resembles the question, and has a wrong answer.

        It is the question as a statement, with another example's answer, and with one content word from that example
        so that it answers another question. Without a question, it is a sentence of another example.
        """
        chance = random.Random(example.id)
        golds = {answer.text.lower() for answer in example.answers}
        drawn = chance.choices(self._examples, k=20)
        others = [other for other in drawn if other.answers and other.answers[0].text.lower() not in golds]
        if not others or not _WORD.search(example.context):
            return None
        other = max(others, key=lambda other: words(other.question)[:1] == words(example.question)[:1])
        if not example.question.strip():
            sentence = chance.choice(_sentences(other.passages[0]))
        else:
            own_word, new_word = (
                self._key_word(example.question),
                self._key_word(other.question + " " + other.context, example),
            )
            if not (own_word and new_word):
                return None
            question, wrong = re.sub(rf"\b{own_word}\b", new_word, example.question), other.answers[0].text
            sentence = question.replace(BLANK, wrong) if BLANK in question else hypothesis(question, wrong)
        *earlier, last = example.passages
        return _relocated(replace(example, passages=(*earlier, _joined(last, [*_sentences(last), sentence]))))

    def _is_name(self, word: str) -> bool:
        """A name has a capital wherever it stands in the split."""
        return (
            word.istitle() and len(word) > 1 and word.lower() not in self._lower_case and not is_stop_word(word.lower())
        )

    def _key_word(self, text: str, unlike: Example | None = None) -> str | None:
        """Pick a text's first name or else its longest content word, but none that the question of `unlike` has."""
        taken = set(_WORD.findall(unlike.question)) if unlike else set()
        content = [word for word in _WORD.findall(text) if not is_stop_word(word.lower()) and word not in taken]
        return next(filter(self._is_name, content), max(content, key=len, default=None))


def _sentences(passage: Passage) -> list[str]:
    starts, spans = list(passage.sentences), offsets(passage.text)
    if not starts:
        starts = spans[sentence_starts(words(passage.text)), 0].tolist() if len(spans) else [0]
    return [passage.text[start:end].strip() for start, end in pairwise([*starts, len(passage.text)])]


def _joined(passage: Passage, sentences: Sequence[str]) -> Passage:
    """Give a passage other sentences. It says where they start only if it did before."""
    starts = tuple(accumulate((len(sentence) + 1 for sentence in sentences[:-1]), initial=0))
    return Passage(" ".join(sentences), passage.title, starts if passage.sentences else ())


def _another_order(count: int, chance: random.Random) -> list[int]:
    """Draw a permutation that moves every item, if there are several (Sattolo's algorithm)."""
    order = list(range(count))
    for last in reversed(range(1, count)):
        other = chance.randrange(last)
        order[last], order[other] = order[other], order[last]
    return order


def _relocated(example: Example) -> Example:
    """Find the answers again, each in the passage that held it."""
    answers = []
    for answer in example.answers:
        if answer.span:
            text = example.passages[answer.span.passage].text
            start = text.find(answer.text)
            place = (start, start + len(answer.text)) if start >= 0 else (0, len(text))
            answer = answer._replace(span=Span(answer.span.passage, *place))
        answers.append(answer)
    return replace(example, answers=tuple(answers))
