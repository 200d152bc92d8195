"""Answer with a stretch of a passage, cut from the original text, or with no answer."""

import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Int
from pydantic import Field
from torch import Tensor
from torch.nn.functional import pad

from qa_zoo.data.answers import Vote, merge_votes, normalize_answer
from qa_zoo.data.batches import Inputs, Rows, Text
from qa_zoo.data.cache.table import Features, Table
from qa_zoo.data.evidence import Evidence, Ranking, Shading
from qa_zoo.data.example import Example, Prediction, Span
from qa_zoo.data.sources.base import Size, Source
from qa_zoo.data.text import token_features
from qa_zoo.data.text.affixes import substring_spans
from qa_zoo.data.text.token_features import Marked, Numbers
from qa_zoo.data.text.tokenizer import FullStops
from qa_zoo.errors import InputError
from qa_zoo.layers.chunks import Chunks, Gold, within_passages
from qa_zoo.metrics.base import Scorer
from qa_zoo.metrics.tokens import Tokens
from qa_zoo.tasks.affixes import learn_affixes
from qa_zoo.tasks.base import REACHABLE, Task, is_right, reachable_rows
from qa_zoo.tasks.span.candidates import is_allowed, listed_chunks, phrase_chunks, tag_pattern, trie_chunks
from qa_zoo.tasks.span.nearest import nearest_spans

Length = Annotated[int, Field(ge=1, le=30)]

_MOST_GOLD, _SHOWN = 8, 5


class ExtractiveTask(Task[Inputs]):
    """What all tasks that cut answers out share, whoever's tokens they count in.

    Attributes:
        others: The answers that are not cut from a passage. The first is "no answer".
        max_length: The most tokens that an answer may have.
        abstains: Whether "no answer" may be given. Training sets this if some of its questions have none.
        free_form: Whether answers need not stand in the passage. The span with the best ROUGE-L is then learned.
    """

    scorer: ClassVar[type[Scorer]] = Tokens
    other_protocols: ClassVar[tuple[str, ...]] = ("squad", "adversarial", "hotpotqa", "accuracy", "captions")
    points = True
    holds_out = True
    reach = "Its answers are stretches of the passage, of up to task.max_length tokens. Check that they stand there"
    others: ClassVar[tuple[str, ...]] = ("",)

    def __init__(self, max_length: Length = 16, abstains: bool = False, free_form: bool = False) -> None:
        self.max_length, self.abstains, self.free_form = max_length, abstains, free_form

    def unsuited(self, source: Source) -> str | None:
        return None if source.free_form and self.scorer_for(source) else super().unsuited(source)

    def learn(self, train: Table) -> dict[str, Any]:
        return {"abstains": True} if not self.abstains and 0 < train.tally.get(Size.LABELLED, 0) < len(train) else {}

    def notes(self, validation: Table) -> list[str]:
        if not self.points:
            return []
        recall = len(reachable_rows(validation)) / len(validation)
        return [f"validation: a right answer is among the candidates for {recall:.1%} of the examples."]

    def prepare_example(self, example: Example) -> Example:
        return require_question(example)

    def prediction(self, example: Example, offsets: Numbers, chunks: Chunks, row: int, **more: Any) -> Prediction:
        """Add up the chunks that are the same answer. Each is spelt and placed as its likeliest chunk is."""
        context, starts, votes = example.context, example.passage_starts, []
        for first, last, probability in zip(*(part[row].tolist() for part in chunks[:3]), strict=True):
            if probability > 0 and last < len(offsets):
                start, end = whole_characters(context, int(offsets[first, 0]), int(offsets[last, 1]))
                passage = bisect_right(starts, start) - 1
                place = Span(passage, start - starts[passage], end - starts[passage])
                votes.append(Vote(context[start:end], probability, place))
        others = zip(self.others, chunks.non_span[row].tolist(), strict=True)
        votes += [Vote(answer, probability) for answer, probability in others if self._may_give(answer, example)]
        totals, places = merge_votes(votes, example.candidates)
        return Prediction.likeliest(example.id, list(totals), list(totals.values()), places=places, **more)

    def _may_give(self, other: str, example: Example) -> bool:
        if not other:
            return self.abstains
        return not example.candidates or other in map(normalize_answer, example.candidates)


def whole_characters(text: str, start: int, end: int) -> tuple[int, int]:
    """A subword tokeniser may count a space to its piece, or leave out the accents and vowel signs that it strips."""
    while end < len(text) and unicodedata.category(text[end]).startswith("M") and not text[end - 1].isspace():
        end += 1
    return end - len(text[start:end].lstrip()), end


def ranked_answers(example: Example, prediction: Prediction) -> list[Evidence]:
    """Show the likeliest answers, and shade those that overlap no likelier one."""
    best = list(prediction.ranking.items())[:_SHOWN]
    shaded: list[tuple[int, int, float]] = []
    for answer, probability in best:
        if place := prediction.places.get(answer):
            start, end = (example.passage_starts[place.passage] + offset for offset in place[1:])
            if all(end <= other[0] or other[1] <= start for other in shaded):
                shaded.append((start, end, probability))
    items = [(answer or "(no answer)", probability) for answer, probability in best]
    return [Shading("Likeliest chunks", sorted(shaded)), Ranking("Ranked answers", items)]


def require_question(example: Example) -> Example:
    """Refuse a question that lacks its text or its passage."""
    if not example.context.strip():
        raise InputError(f"Question {example.id}: the passage is empty.")
    if not example.question.strip():
        raise InputError(f"Question {example.id}: this reader needs a question as well as a passage.")
    return example


class SpanBatch(NamedTuple):
    """A span reader's inputs. L is the length of the longest chunk.

    Attributes:
        passage: All of an example's passages, end to end.
        question: As it was asked.
        marks: What `token_features` knows of each passage token.
        question_marks: Likewise.
        candidates: Whether the chunk of k + 1 tokens from each token on may be the answer.
        gold: The right answers.
    """

    passage: Text
    question: Text
    marks: Int[Tensor, "B T"]
    question_marks: Int[Tensor, "B Q"]
    candidates: Bool[Tensor, "B T L"]
    gold: Gold


class ChunkTask(ExtractiveTask[Inputs]):
    """Chooses among short runs of our own tokens. An example with candidates allows only their mentions.

    Attributes:
        candidates: All chunks; those that fit a `trie` of training answers' parts of speech; or whole `phrases`.
        tagger: The spaCy pipeline for parts of speech, entities and lemmas.
        patterns: The trie's contents, which training fills in.
        affixes: What is split off words, since answers stop short of it. Training fills this in.
        full_stops: Which marks end a sentence: those of `all` scripts, or only `ascii` ones.
    """

    def __init__(
        self,
        max_length: Length = 16,
        abstains: bool = False,
        candidates: Literal["enumerated", "trie", "phrases"] = "enumerated",
        tagger: str | None = None,
        patterns: Sequence[str] = (),
        affixes: Sequence[str] = (),
        full_stops: FullStops = "all",
        free_form: bool = False,
    ) -> None:
        super().__init__(max_length, abstains, free_form)
        if candidates == "trie" and not tagger:
            raise InputError("task.candidates=trie needs parts of speech. Add task.tagger=en_core_web_sm.")
        self.candidates, self.tagger, self.patterns = candidates, tagger, tuple(patterns)
        self.affixes, self.full_stops = tuple(affixes), full_stops

    def learn(self, train: Table) -> dict[str, Any]:
        if self.candidates != "trie":
            return super().learn(train) | learn_affixes(self, train)
        if self.patterns:
            return super().learn(train)
        found = set()
        for row in np.setdiff1d(train.trainable, train.held_out):
            starts, ends = train.columns["gold_starts"][row], train.columns["gold_ends"][row]
            if len(starts):
                found.add(tag_pattern(train.columns["marks"][row][starts[0] : ends[0]]))
        return super().learn(train) | {"patterns": sorted(found)}

    def mark(self, example: Example) -> Marked:
        """Tokenise an example as the reader sees it."""
        return Marked(example, self.tagger, self.affixes, self.full_stops)

    def offsets(self, example: Example) -> Numbers:
        return Marked(example, affixes=self.affixes).offsets  # Tagging is slow, and moves no token.

    def places(self, marked: Marked) -> list[tuple[int, int]]:
        """Find the answers' tokens: where the source says, or else wherever they stand."""
        answers = marked.example.answers
        given = [marked.covering(answer.span) for answer in answers if answer.span]
        if self.free_form and not given:
            return nearest_spans(marked, self.max_length)
        found = given or [place for answer in answers for place in marked.occurrences(answer.text)]
        if not found:  # The whole word is the nearest that can be learned.
            inside_words = substring_spans(marked.example, (gold.text for gold in answers if not gold.text.isascii()))
            found = list(map(marked.covering, inside_words))
        return [(first, last) for first, last in found if first <= last]  # White space touches no token.

    def features(self, marked: Marked) -> Features:
        """Make the texts and arrays of a `SpanBatch`."""
        example, (question, question_marks), allowed = marked.example, marked.question, self._allowed(marked)
        other = self._other_answer(example)
        spans = [
            (first, last + 1)
            for first, last in dict.fromkeys(self.places(marked))
            if other is None and last - first < self.max_length and self._is_learnable(allowed, first, last)
        ][:_MOST_GOLD]
        possible = [marked.text(start, end - 1) for start, end in spans if is_allowed(allowed, start, end - 1)]
        if other is not None and self._may_give(other, example):
            possible.append(other)
        arrays = {
            REACHABLE: [int(any(is_right(answer, example) for answer in possible))],
            "marks": marked.marks.tolist(),
            "question_marks": question_marks,
            "gold_starts": [start for start, _ in spans],
            "gold_ends": [end for _, end in spans],
            "gold_others": [int(answer == other) for answer in self.others],
            "allowed": [] if allowed is None else (allowed % (1 << self.max_length)).tolist(),
        }
        trainable = bool(marked.words) and (bool(spans) or other is not None)
        return Features({"passage": marked.words, "question": question}, arrays, trainable)

    def _is_learnable(self, allowed: Numbers | None, first: int, last: int) -> bool:
        return is_allowed(allowed, first, last)

    def _other_answer(self, example: Example) -> str | None:
        """Say which of `others` is right, if any."""
        if not example.answers:
            return "" if self.abstains else None
        answer = normalize_answer(example.answers[0].text)
        return answer if answer in self.others[1:] and not example.answers[0].span else None

    def _allowed(self, marked: Marked) -> Numbers | None:
        if marked.example.candidates:
            mentions = (place for text in marked.example.candidates for place in marked.occurrences(text))
            return listed_chunks(mentions, len(marked.words), self.max_length)
        if self.candidates == "phrases":
            return phrase_chunks(marked.marks, self.max_length)
        return trie_chunks(marked.marks, self.patterns) if self.patterns else None

    def span_batch(self, rows: Rows) -> SpanBatch:
        """Collate what `features` made."""
        passage, marks, longest = rows.text("passage"), rows.array("marks"), self.max_length
        passage_numbers = ((marks >> token_features.OPENS_PASSAGE.shift) & 1).cumsum(1) * passage.mask
        candidates = within_passages(passage_numbers, longest)
        if (restricted := rows.sizes("allowed") > 0).any():
            allowed = pad(given := rows.array("allowed"), (0, marks.shape[1] - given.shape[1]))
            candidates &= ((allowed[..., None] >> torch.arange(longest)) & 1).bool() | ~restricted[:, None, None]
        others = rows.array("gold_others")[:, : len(self.others)].bool()
        gold = Gold(rows.array("gold_starts"), rows.array("gold_ends"), others)
        return SpanBatch(passage, rows.text("question"), marks, rows.array("question_marks"), candidates, gold)

    def decode(self, outputs: Chunks, rows: Rows) -> list[Prediction]:
        return [self.prediction(e, self.offsets(e), outputs, row) for row, e in enumerate(rows.examples)]

    def show(self, explained: tuple[Any, dict[str, Tensor]], rows: Rows) -> list[list[Evidence]]:
        """Show the answers that `infer`'s outputs decode to, and any weights on the tokens."""
        outputs, weights = explained
        return [
            ranked_answers(example, prediction)
            + [Shading.of(title, self.offsets(example), values[row].tolist()) for title, values in weights.items()]
            for row, (example, prediction) in enumerate(zip(rows.examples, self.decode(outputs, rows), strict=True))
        ]


class SpanTask(ChunkTask[SpanBatch]):
    """The reader gives `Chunks`."""

    def featurize(self, example: Example) -> Features:
        return self.features(self.mark(example))

    def collate(self, rows: Rows) -> SpanBatch:
        return self.span_batch(rows)
