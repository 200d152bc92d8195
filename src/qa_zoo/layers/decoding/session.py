"""A decoder together with its encoded sources: the mixture of generating and copying.

A *label* is an index into the papers' extended vocabulary: the id of a word that the decoder can generate, or else V
plus the word's identity within its example, which is their temporary id for an OOV word. All mixing is in float32.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.nn.functional import embedding, logsigmoid, pad

from qa_zoo.data.batches import Text
from qa_zoo.data.text.vocabulary import BEGIN_ID, END_ID, UNKNOWN_ID
from qa_zoo.layers.attention import masked
from qa_zoo.layers.decoding.attention import length_mask, masked_softmax
from qa_zoo.layers.decoding.decoder import CopyingDecoder, Memory, State
from qa_zoo.layers.decoding.output import log_probability

_TINY = torch.finfo(torch.float32).tiny


class Phrases(NamedTuple):
    """Several word sequences for each example, padded with zeros. The fields mean what they do in `Text`."""

    words: Int[Tensor, "B K U"]
    identities: Int[Tensor, "B K U"]

    @property
    def mask(self) -> Bool[Tensor, "B K U"]:
        """True at real tokens."""
        return self.words > 0


class Scored(NamedTuple):
    """The decoder's outputs at each word of some phrases, under teacher forcing. All is zero at padding.

    Attributes:
        log_probability: The word's, or the unknown word's if it can be neither generated nor copied.
        attention: On the source.
        copying: The probability that the gate gives to copying.
    """

    log_probability: Float[Tensor, "B K U"]
    attention: Float[Tensor, "B K U T"]
    copying: Float[Tensor, "B K U"]


@dataclass(frozen=True)
class DecoderSession:
    """Scores given phrases by teacher forcing, or gives a search the next word's distribution.

    Attributes:
        decoder: The network.
        table: The word vectors that it reads.
        source: The words that it may copy.
        memory: Their states.
        start: Its state before the first word, with K = 1.
    """

    decoder: CopyingDecoder
    table: Float[Tensor, "words D"]
    source: Phrases
    memory: Memory
    start: State

    @classmethod
    def of(
        cls,
        decoder: CopyingDecoder,
        table: Float[Tensor, "words D"],
        source: Text,
        states: Float[Tensor, "B T M"],
        initial: tuple[Float[Tensor, "B L H"], Float[Tensor, "B L H"]] | None = None,
        coverage: bool = False,
    ) -> Self:
        """Give a decoder its sources, and its `initial` states and cells unless they are zero."""
        size, steps, width = states.shape
        zeros = table.new_zeros(size, len(decoder.cells), decoder.output.in_features)
        hidden, cell = (part[:, None].float() for part in initial or (zeros, zeros))
        start = State(
            hidden, cell, table.new_zeros(size, 1, width), table.new_zeros(size, 1, steps) if coverage else None
        )
        copyable = Phrases(source.words[:, None], source.identities[:, None])
        return cls(decoder, table, copyable, decoder.remember(states, source.lengths), start)

    def select(self, rows: Int[Tensor, " rows"]) -> Self:
        """Keep some of the sources."""
        source, memory = Phrases(*(part[rows] for part in self.source)), Memory(*(part[rows] for part in self.memory))
        return replace(self, source=source, memory=memory, start=self.start.at(rows))

    def starts(self, count: int) -> State:
        """Repeat the first state for each of `count` phrases."""
        return self.start.map(lambda part: part.expand(-1, count, *part.shape[2:]))

    def labels(self, phrases: Phrases) -> Int[Tensor, "B K U"]:
        """Give each word's label."""
        size = self.decoder.output.out_features
        return torch.where((phrases.words >= END_ID) & (phrases.words < size), phrases.words, size + phrases.identities)

    def phrases(self, labels: Int[Tensor, "B K U"]) -> Phrases:
        """Undo `labels`. A word that the source lacks gets the identity 0."""
        found, places = (labels[..., None] == self.labels(self.source)[:, :, None]).max(3)
        words, identities = (part.expand(-1, labels.shape[1], -1).gather(2, places) for part in self.source)
        return Phrases(
            torch.where(found, words, labels * (labels < self.decoder.output.out_features)), identities * found
        )

    def mentions(self, phrases: Phrases) -> Bool[Tensor, "B K U T"]:
        """Mark the source tokens from which each word could be copied."""
        return (self.labels(phrases)[..., None] == self.labels(self.source)[:, :, None]) & self.source.mask[:, :, None]

    def step(self, state: State, words: Int[Tensor, "B K"]) -> tuple[State, Float[Tensor, "B K labels"]]:
        """Read a word, and give the next label's log-probability. Padding, begin and unknown tokens get none."""
        after, attention, logits, odds = self._advance(state, words)
        labels, size = self.labels(self.source).expand_as(attention), logits.shape[2]
        identities = self.source.identities.expand_as(attention)
        by_word = attention.new_zeros(*words.shape, attention.shape[2] + 1).scatter_add_(2, identities, attention)
        copied = logsigmoid(-odds) + by_word.gather(2, identities).log()
        mixed = logits.new_full((*words.shape, size + by_word.shape[2]), -torch.inf)
        torch.add(logits.log_softmax(2), logsigmoid(odds), out=mixed[..., :size])
        mixed[..., :END_ID] = -torch.inf
        copied.masked_fill_(self.source.words == BEGIN_ID, -torch.inf)
        return after, mixed.scatter_(2, labels, torch.logaddexp(mixed.gather(2, labels), copied))

    def score(self, phrases: Phrases) -> Scored:
        """Score phrases by teacher forcing, each after a begin token."""
        labels, size = self.labels(phrases), self.decoder.output.out_features
        mentions = self.mentions(phrases)
        labels = torch.where((labels < size) | mentions.any(3), labels, UNKNOWN_ID)
        inputs, mask = pad(phrases.words, (1, -1), value=BEGIN_ID), phrases.mask
        if self.decoder.tuned:
            found = self._at_once(inputs, labels, mentions, mask)
        else:
            found = self._step_by_step(inputs, labels)
        return Scored(found.log_probability.where(mask, 0), found.attention * mask[..., None], found.copying * mask)

    def _advance(self, state: State, words: Int[Tensor, "B K"]) -> tuple[State, Tensor, Tensor, Tensor]:
        vectors = self.decoder.dropout(embedding(words, self.table))
        after, attention = self.decoder.step(self.memory, state, vectors)
        features, odds = self.decoder.emit(vectors, state, after)
        return after, attention, self.decoder.output(features).float(), odds.float()

    def _step_by_step(self, inputs: Tensor, labels: Tensor) -> Scored:
        """The plain form, which builds the whole distribution at every step."""
        state, steps = self.starts(inputs.shape[1]), []
        for words, label in zip(inputs.unbind(2), labels.unbind(2), strict=True):
            state, attention, logits, odds = self._advance(state, words)
            generated = pad(odds.sigmoid() * logits.softmax(2), (0, attention.shape[2] + 1))
            mixed = generated.scatter_add(
                2, self.labels(self.source).expand_as(attention), (-odds).sigmoid() * attention
            )
            picked = mixed.gather(2, label[..., None])[..., 0]
            steps.append((picked.clamp(min=_TINY).log(), attention, (-odds[..., 0]).sigmoid()))
        return Scored(*(torch.stack(parts, 2) for parts in zip(*steps, strict=True)))

    def _at_once(self, inputs: Tensor, labels: Tensor, mentions: Tensor, mask: Tensor) -> Scored:
        """The tuned form, which leaves all that it can until after the recurrence, and finds only the given labels."""
        needed, whole = mask.sum(2).amax(1), inputs.shape[2]
        steps = max(1, int(needed.max())) if inputs.is_cpu else whole
        inputs, labels, mentions, mask = (part.movedim(2, 0)[:steps] for part in (inputs, labels, mentions, mask))

        vectors = self.decoder.dropout(embedding(inputs, self.table))
        states, scores = self.decoder.unroll(self.memory, self.starts(inputs.shape[2]), vectors, needed)
        features, odds = self.decoder.emit(vectors, states.at(slice(-1)), states.at(slice(1, None)))
        odds, known = odds[..., 0].float(), labels < self.decoder.output.out_features
        flat = (part.flatten(0, 2) for part in (features, labels * known, mask & known))
        generated = logsigmoid(odds) + log_probability(self.decoder.output, *flat).view_as(odds)
        log_attention = masked(scores, length_mask(self.memory.lengths, scores.shape[3])).log_softmax(3)
        copied = logsigmoid(-odds) + masked(log_attention, mentions).logsumexp(3)
        mixed = torch.logaddexp(masked(generated, known), copied)

        found = (mixed, masked_softmax(scores, self.memory.lengths), (-odds).sigmoid())
        return Scored(*(pad(part.movedim(0, -1), (0, whole - steps)).movedim(-1, 2) for part in found))
