"""A span reader, a generator and a data set from outside the package, each as small as it can be."""

import random
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from qa_zoo.data.batches import Text
from qa_zoo.data.cache.table import Features
from qa_zoo.data.example import Answer, Example, Passage, Prediction, Span
from qa_zoo.data.sources.base import Source
from qa_zoo.data.text.tokenizer import offsets, words
from qa_zoo.data.text.vocabulary import BEGIN, END
from qa_zoo.layers.attention import masked
from qa_zoo.layers.recurrence import BiGRU
from qa_zoo.metrics.accuracy import Accuracy
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.base import Task


@dataclass
class Brackets(Source):
    """The answer is the two words in brackets. Hardly any word occurs twice."""

    title = "brackets"

    def fingerprint(self, split):
        return split

    def examples(self, split, tally):
        chance = random.Random(split)
        for number in range(400):
            before, inside, after = (
                " ".join(f"w{chance.randrange(10**6)}" for _ in range(n)) for n in (chance.randint(1, 4), 2, 2)
            )
            answer = Answer(inside, Span(0, len(before) + 2, len(before) + 2 + len(inside)))
            yield Example(str(number), "", (Passage(f"{before} ({inside}) {after}"),), (answer,))


class SpanBatch(NamedTuple):
    passage: Text
    ends: torch.Tensor


class SpanTask(Task[SpanBatch]):
    scorer = Accuracy

    def featurize(self, example):
        spans = [answer.span for answer in example.answers]
        starts, ends = offsets(example.context).T
        gold = [int(starts.searchsorted(spans[0].start)), int(ends.searchsorted(spans[0].end))] if spans else [0, 0]
        return Features({"passage": words(example.context)}, {"ends": gold}, trainable=bool(spans))

    def collate(self, rows):
        return SpanBatch(rows.text("passage"), rows.array("ends")[:, :2])

    def decode(self, outputs, rows):
        places = ((e, offsets(e.context), ends) for e, ends in zip(rows.examples, outputs.tolist(), strict=True))
        return [Prediction(e.id, e.context[at[first, 0] : at[last, 1]], 1.0) for e, at, (first, last) in places]


class SpanReader(TrainableReader[SpanBatch]):
    task_type = SpanTask

    def __init__(self, embedder, hidden: int):
        super().__init__(embedder)
        self.encoder, self.ends = BiGRU(embedder.width, hidden), nn.Linear(2 * hidden, 2)

    def forward(self, batch):
        states = self.encoder(self.embedder(batch.passage), batch.passage.lengths).states
        return masked(self.ends(states), batch.passage.mask[..., None])

    def loss(self, batch):
        return cross_entropy(self(batch), batch.ends)

    def infer(self, batch):
        return self(batch).argmax(1)


class CopyBatch(NamedTuple):
    source: Text
    target: Text


class CopyTask(Task[CopyBatch]):
    scorer = Accuracy

    def featurize(self, example):
        target = [word for answer in example.answers[:1] for word in words(answer.text)]
        return Features({"source": [*words(example.context), END], "target": [BEGIN, *target, END]}, {}, bool(target))

    def collate(self, rows):
        return CopyBatch(rows.text("source"), rows.text("target"))

    def decode(self, outputs, rows):
        predictions = []
        for example, places in zip(rows.examples, outputs.tolist(), strict=True):
            source = words(example.context)
            written = places[: places.index(len(source))] if len(source) in places else places
            predictions.append(Prediction(example.id, " ".join(source[place] for place in written), 1.0))
        return predictions


class Generator(TrainableReader[CopyBatch]):
    """Writes by copying, so that it can give words which are not in its vocabulary."""

    task_type = CopyTask

    def __init__(self, embedder, hidden: int):
        super().__init__(embedder)
        self.encoder, self.decoder = BiGRU(embedder.width, hidden), nn.GRU(embedder.width, 2 * hidden, batch_first=True)

    def _attention(self, source, previous):
        memory = self.encoder(self.embedder(source), source.lengths).states
        return masked(self.decoder(self.embedder(previous))[0] @ memory.mT, source.mask[:, None]).float().log_softmax(2)

    def loss(self, batch):
        is_next = batch.source.identities[:, None] == batch.target.identities[:, 1:, None]
        copied = masked(self._attention(batch.source, batch.target)[:, :-1], is_next).logsumexp(2)
        return -torch.where(batch.target.mask[:, 1:], copied, 0).sum(1).mean()

    def infer(self, batch):
        written = batch.target._replace(words=batch.target.words[:, :1])
        for _ in range(4):
            places = self._attention(batch.source, written).argmax(2)
            written = written._replace(words=torch.cat([written.words[:, :1], batch.source.words.gather(1, places)], 1))
        return places
