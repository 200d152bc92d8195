"""The likelihood of a reference and the search for an answer, which all generators share."""

from abc import abstractmethod
from typing import ClassVar

import torch
from jaxtyping import Float
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor
from torch.nn.functional import pad

from qa_zoo.data.batches import Batch
from qa_zoo.data.corpus import counted
from qa_zoo.data.vocabulary import Vocabulary
from qa_zoo.layers.decoding import Phrases, Scored, Writer, beam_search
from qa_zoo.layers.embedding import Embedder
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.base import Answered
from qa_zoo.tasks.generation.base import Explained, Generated, GenerationBatch, GenerationTask

_CANDIDATES_AT_ONCE = 8


class GenerativeReader(TrainableReader[GenerationBatch]):
    """A subclass reads the batch and hands it to its decoder.

    Args:
        embedder: Its table also serves the decoder.
        generates: How many of the commonest words it can generate, if not all that it knows. Others are only copied.
        beam: The width of the search; 1 is greedy.
        min_length: The fewest words that the search accepts.

    Attributes:
        words: The size of the decoder's softmax.
    """

    task_type: ClassVar[type[GenerationTask]] = GenerationTask
    adjustable: ClassVar[tuple[str, ...]] = ("model.beam", "model.min_length", "task.max_passage", "task.max_answer")
    task: GenerationTask

    def __init__(
        self,
        embedder: Embedder,
        generates: PositiveInt | None = None,
        beam: PositiveInt = 1,
        min_length: NonNegativeInt = 0,
    ) -> None:
        super().__init__(embedder)
        self.words = (
            len(embedder.table) if generates is None else min(len(embedder.table), len(Vocabulary()) + generates)
        )
        self.beam, self.min_length = beam, min_length

    @abstractmethod
    def forward(self, batch: GenerationBatch) -> Writer:
        """Encode the sources, once for however many phrases are then scored or searched."""

    def word_losses(self, scored: Scored) -> Float[Tensor, "B 1 U"]:
        """Give the loss at each word of the references."""
        return -scored.log_probability

    def loss(self, batch: GenerationBatch) -> Float[Tensor, ""]:
        losses = self.word_losses(self(batch).score(batch.answer))
        return (losses.sum(2) / batch.answer.mask.sum(2).clamp(min=1)).mean()

    def infer(self, batch: GenerationBatch) -> Generated:
        generated = self._generate(self(batch), batch.candidates)
        if generated.found is not None and (cut := int((~generated.found.finished).sum())):
            self.tally["answers were cut off at task.max_answer words"] += cut
        return generated

    def _generate(self, writer: Writer, candidates: Phrases | None) -> Generated:
        found = likelihoods = None
        if candidates is None or not candidates.mask[:, 0, 0].all():
            found = beam_search(writer, self.beam, self.task.max_answer, self.min_length)
        if candidates is not None:  # Their log-probabilities are summed, with no allowance for length.
            portions = map(Phrases, *(part.split(_CANDIDATES_AT_ONCE, 1) for part in candidates))
            likelihoods = torch.cat([writer.score(portion).log_probability.sum(2) for portion in portions], 1)
            likelihoods = likelihoods.where(candidates.mask[..., 0], -torch.inf)
        return Generated(found, likelihoods)

    def explain(self, batch: GenerationBatch) -> Explained:
        writer = self(batch)
        answer = _chosen(self._generate(writer, batch.candidates), batch.candidates)
        scored = writer.score(answer)
        coverage = scored.attention[:, 0].sum(1).clamp(max=1)
        return Explained(answer, scored.copying, {"Coverage: all the attention of the answer's words": coverage})

    def answer(self, batches: list[Batch[GenerationBatch]]) -> list[Answered]:
        for rows in (batch.rows for batch in batches):
            if not rows.dataset.table.tally:  # A data set's counts are among its caveats already.
                self.tally.update(counted(rows.dataset.table, rows.indices))
        return super().answer(batches)


def _chosen(generated: Generated, candidates: Phrases | None) -> Phrases:
    """Take each example's best candidate or, if it has none, what the search found."""
    options = [] if generated.found is None else [generated.found.phrases]
    if candidates is not None and generated.candidates is not None:
        best = generated.candidates.argmax(1)[:, None, None]
        options.append(Phrases(*(part.take_along_dim(best, 1) for part in candidates)))
    steps = max(option.words.shape[2] for option in options)
    found, ranked = (pad(torch.stack(o), (0, steps - o.words.shape[2])) for o in (options[0], options[-1]))
    return Phrases(*ranked.where(ranked[0, :, :, :1] > 0, found))
