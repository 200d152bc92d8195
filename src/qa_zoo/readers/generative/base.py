"""The likelihood of a reference and the search for an answer, which all generators share."""

from abc import abstractmethod
from typing import ClassVar, Literal, Self

import torch
from jaxtyping import Float, Int
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor
from torch.nn.functional import pad

from qa_zoo.data.text.vocabulary import RESERVED_WORDS
from qa_zoo.layers.decoding import CopyingDecoder, DecoderSession, Phrases, Scored, beam_search
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.transfer import init_new_classes, resized_classifier
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.generative.base import Alignment, Explained, Generated, GenerationBatch, GenerationTask

_CANDIDATES_AT_ONCE = 8


class GenerativeReader(TrainableReader[GenerationBatch]):
    """An encoder-decoder with a copy mechanism. A subclass encodes the batch and hands it to its decoder.

    Args:
        embedder: Its table also serves the decoder.
        generates: How many of the commonest words it can generate, if not all that it knows. Others are only copied.
        beam: The width of the search; 1 is greedy.
        min_length: The fewest words that the search accepts. `auto` follows the training references, but never asks
            for more than half of the source's length.
        no_repeat_ngram_size: The search repeats no n-gram of this size, unless it is 0. `auto` follows the training
            references.

    Attributes:
        output_size: How many of the vocabulary's first words the decoder's softmax covers.
        new_outputs: Which of those the model that it started from could not generate.
    """

    task_type: ClassVar[type[GenerationTask]] = GenerationTask
    adjustable: ClassVar[tuple[str, ...]] = (
        "model.beam",
        "model.min_length",
        "model.no_repeat_ngram_size",
        "task.max_passage",
        "task.max_answer",
    )
    task: GenerationTask

    def __init__(
        self,
        embedder: Embedder,
        generates: PositiveInt | None = None,
        beam: PositiveInt = 1,
        min_length: NonNegativeInt | Literal["auto"] = 0,
        no_repeat_ngram_size: NonNegativeInt | Literal["auto"] = 0,
    ) -> None:
        super().__init__(embedder)
        self.output_size = len(embedder.table)
        if generates is not None:
            self.output_size = min(self.output_size, RESERVED_WORDS + generates)
        self.new_outputs = torch.zeros(self.output_size, dtype=torch.bool)
        self.beam, self.min_length, self.no_repeat_ngram_size = beam, min_length, no_repeat_ngram_size

    @abstractmethod
    def forward(self, batch: GenerationBatch) -> DecoderSession:
        """Encode the sources, once for however many sequences are then scored or searched."""

    def word_losses(self, scored: Scored) -> Float[Tensor, "B 1 U"]:
        """Give the loss at each word of the references."""
        return -scored.log_probability

    def loss(self, batch: GenerationBatch) -> Float[Tensor, ""]:
        """Average the teacher-forced losses over each reference, and then over the batch."""
        losses = self.word_losses(self(batch).score(batch.answer))
        return (losses.sum(2) / batch.answer.mask.sum(2).clamp(min=1)).mean()

    def infer(self, batch: GenerationBatch) -> Generated:
        generated = self._generate(self(batch), batch.candidates)
        if generated.found is not None and (cut := int((~generated.found.finished).sum())):
            self.tally["answers were cut off at task.max_answer words"] += cut
        return generated

    def _generate(self, session: DecoderSession, candidates: Phrases | None) -> Generated:
        found = alignment = likelihoods = None
        if candidates is None or not candidates.mask[:, 0, 0].all():
            found = beam_search(session, self.beam, self.task.max_answer, *self._search_limits(session))
            alignment = _alignment(session, found.phrases, session.score(found.phrases))
        if candidates is not None:  # Their log-probabilities are summed, with no allowance for length.
            portions = map(Phrases, *(part.split(_CANDIDATES_AT_ONCE, 1) for part in candidates))
            likelihoods = torch.cat([session.score(portion).log_probability.sum(2) for portion in portions], 1)
            likelihoods = likelihoods.where(candidates.mask[..., 0], -torch.inf)
        return Generated(found, alignment, likelihoods)

    def _search_limits(self, session: DecoderSession) -> tuple[int | Int[Tensor, " B"], int]:
        """Give the minimum length and the n-gram size, with `auto` resolved."""
        learned = self.task.search_limits
        ngram_size = learned.no_repeat_ngram_size if self.no_repeat_ngram_size == "auto" else self.no_repeat_ngram_size
        if self.min_length == "auto":
            return ((session.memory.lengths + 1) // 2).clamp(max=learned.min_length), ngram_size
        return self.min_length, ngram_size

    def explain(self, batch: GenerationBatch) -> Explained:
        session = self(batch)
        answer = _chosen(self._generate(session, batch.candidates), batch.candidates)
        scored = session.score(answer)
        shadings = {"Coverage: all the attention of the answer's words": scored.attention[:, 0].sum(1).clamp(max=1)}
        return Explained(answer, _alignment(session, answer, scored), scored.copying, shadings)

    def resized_weights(self, parent: Self) -> dict[str, Tensor]:
        """Give each output word its row of the parent's softmax layer, and note the words that have none."""
        rows = torch.from_numpy(parent.indexing.vocabulary.ids(self.indexing.vocabulary.words[: self.output_size]))
        rows[rows >= parent.output_size] = -1
        self.new_outputs = rows < 0
        return {
            f"{name}.output.{key}": tensor
            for name, decoder in parent.named_children()
            if isinstance(decoder, CopyingDecoder)
            for key, tensor in resized_classifier(decoder.output, rows).items()
        }

    @torch.no_grad()
    def init_new_outputs(self, sample: GenerationBatch) -> None:
        """Give the `new_outputs` weights from which they are soon learned."""
        session = self(sample)
        init_new_classes(
            session.decoder.output, self.new_outputs, lambda: session.score(sample.answer), sample.answer.words
        )


def _alignment(session: DecoderSession, phrases: Phrases, scored: Scored) -> Alignment:
    """Tell, for each word of one sequence for each source, whether copying gave it most of its probability."""
    copy_probability = scored.copying * (scored.attention * session.mentions(phrases)).sum(3)
    return Alignment(scored.attention[:, 0], (2 * copy_probability >= scored.log_probability.exp())[:, 0])


def _chosen(generated: Generated, candidates: Phrases | None) -> Phrases:
    """Take each example's best candidate or, if it has none, what the search found."""
    options = [] if generated.found is None else [generated.found.phrases]
    if candidates is not None and generated.candidates is not None:
        best = generated.candidates.argmax(1)[:, None, None]
        options.append(Phrases(*(part.take_along_dim(best, 1) for part in candidates)))
    steps = max(option.words.shape[2] for option in options)
    found, ranked = (pad(torch.stack(o), (0, steps - o.words.shape[2])) for o in (options[0], options[-1]))
    return Phrases(*ranked.where(ranked[0, :, :, :1] > 0, found))
