"""Answer with a stretch of text, yes or no, and name the sentences that the answer rests on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.nn.functional import pad

from qa_zoo.data.batches import Rows
from qa_zoo.data.cache.table import Features, check_size
from qa_zoo.data.evidence import Evidence, Shading
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.sources.base import Source
from qa_zoo.data.text.token_features import Marked
from qa_zoo.data.text.tokenizer import FullStops
from qa_zoo.layers.chunks import Chunks
from qa_zoo.metrics.facts import SupportingFacts
from qa_zoo.tasks.base import REACHABLE
from qa_zoo.tasks.multi_hop.links import LEVELS, LINKS, links
from qa_zoo.tasks.span.chunks import ChunkTask, Length, SpanBatch, ranked_answers

_LONGEST, _MOST_PASSAGES = 16_000, 500  # Time grows with the squares of these.


class MultiHopBatch(NamedTuple):
    """A multi-hop reader's inputs. S counts the sentences that have tokens.

    Attributes:
        span: The passages end to end, and the answer.
        sizes: The number of tokens in each sentence; 0 for padding.
        links: How each sentence is tied to the question.
        supporting: Which sentences are supporting facts.
        gold_facts: How many facts there are, counting those that the passages lack.
    """

    span: SpanBatch
    sizes: Int[Tensor, "B S"]
    links: Float[Tensor, "B S links"]
    supporting: Bool[Tensor, "B S"]
    gold_facts: Int[Tensor, " B"]


class Supported(NamedTuple):
    """The answers, if the reader gives any, each sentence's probability of being a fact, and those that are chosen."""

    chunks: Chunks | None
    probabilities: Float[Tensor, "B S"]
    chosen: Bool[Tensor, "B S"]


def with_distinct_titles(example: Example) -> Example:
    """Let facts tell passages apart: where several share a title or have none, they go by their numbers."""
    titles = [passage.title for passage in example.passages]
    if len(titles) == 1 or (all(titles) and len(set(titles)) == len(titles)):
        return example
    names = [
        title if title and titles.count(title) == 1 else f"{title} ({n})".strip() for n, title in enumerate(titles, 1)
    ]
    passages = tuple(passage._replace(title=name) for passage, name in zip(example.passages, names, strict=True))
    return replace(example, passages=passages)


class MultiHopTask(ChunkTask[MultiHopBatch]):
    """Where a data set names no facts, the answer's sentence is the one.

    Attributes:
        label: Which of the answer's occurrences to learn: those in `supporting` sentences, if there are any, or the
            `first`, as the authors do.
    """

    others = ("", "yes", "no")
    points = False

    def __init__(
        self,
        max_length: Length = 16,
        abstains: bool = False,
        label: Literal["supporting", "first"] = "supporting",
        affixes: Sequence[str] = (),
        full_stops: FullStops = "all",
    ) -> None:
        super().__init__(max_length, abstains, affixes=affixes, full_stops=full_stops)
        self.label = label

    def places(self, marked: Marked) -> list[tuple[int, int]]:
        found = super().places(marked)
        if self.label == "first":
            return found[:1]
        sentences = marked.sentence_starts.searchsorted([first for first, _ in found], "right") - 1
        facts = marked.example.supporting_facts
        return [place for place, s in zip(found, sentences, strict=True) if marked.facts[s] in facts] or found

    def featurize(self, example: Example) -> Features:
        marked = self.mark(example)
        check_size(example, len(marked.words), "tokens to attend among", _LONGEST)
        check_size(example, len(example.passages), "passages", _MOST_PASSAGES)
        features = self.features(marked)
        supporting = np.array([fact in example.supporting_facts for fact in marked.facts], int)
        if not example.supporting_facts and len(supporting):
            supporting[
                marked.sentence_starts.searchsorted([first for first, _ in self.places(marked)], "right") - 1
            ] = 1
        features.arrays.update(
            sizes=marked.sentence_sizes.tolist(),
            links=links(marked).ravel().tolist(),
            supporting=supporting.tolist(),
            gold_facts=[len(set(example.supporting_facts)) or int(supporting.sum())],
        )
        has_facts = set(example.supporting_facts) <= set(marked.facts)
        has_answer = features.arrays[REACHABLE][0] if self.open_ended else example.supporting_facts
        features.arrays[REACHABLE] = [int(has_facts and bool(has_answer))]
        return features._replace(trainable=features.trainable or bool(supporting.any()))

    def collate(self, rows: Rows) -> MultiHopBatch:
        sizes, flat = rows.array("sizes"), rows.array("links")
        features = pad(flat, (0, sizes.shape[1] * LINKS - flat.shape[1])).unflatten(1, (-1, LINKS)) / LEVELS
        return MultiHopBatch(
            self.span_batch(rows), sizes, features, rows.array("supporting").bool(), rows.number("gold_facts")
        )

    def decode(self, outputs: Any, rows: Rows) -> list[Prediction]:
        predictions = []
        for row, example in enumerate(rows.examples):
            marked = self.mark(example if example.supporting_facts else with_distinct_titles(example))
            chosen, context = np.flatnonzero(outputs.chosen[row].numpy()), example.context
            support: dict[str, Any] = {"facts": tuple(marked.facts[sentence] for sentence in chosen)}
            support["sentences"] = tuple(context[start:end] for start, end in marked.sentence_offsets[chosen])
            if outputs.chunks is None:
                predictions.append(Prediction(example.id, "", float(outputs.probabilities[row].max()), **support))
            else:
                predictions.append(self.prediction(example, marked.offsets, outputs.chunks, row, **support))
        return predictions

    def show(self, explained: Any, rows: Rows) -> list[list[Evidence]]:
        shown: list[list[Evidence]] = []
        for row, (example, found) in enumerate(zip(rows.examples, self.decode(explained, rows), strict=True)):
            sentences, weights = self.mark(example).sentence_offsets.tolist(), explained.probabilities[row].tolist()
            shading = Shading.of("Each sentence's probability of being a fact; chosen above 0.5", sentences, weights)
            shown.append([shading, *ranked_answers(example, found)[1:]] if found.ranking else [shading])
        return shown


class FactTask(MultiHopTask):
    """Names the supporting facts, and gives no answer."""

    scorer = SupportingFacts
    other_protocols = ()
    open_ended = False

    def unsuited(self, source: Source) -> str | None:
        if self.scorer.protocol not in source.protocols:
            return f"is scored on supporting facts, and {source.title} names none"
        return None
