"""The 1D CNN for supporting facts (Cruz-Albrecht and Patel 2019), alone and in the full model; our reconstruction.

The source is a poster, with no report or code. It varies the baseline of https://arxiv.org/abs/1809.09600.
"""

from typing import Any

from jaxtyping import Float
from torch import Tensor, nn

from qa_zoo.data.batches import Text
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.linear import Linear
from qa_zoo.layers.segments import Segments
from qa_zoo.readers.multi_hop.base import FactReader, Scores
from qa_zoo.readers.multi_hop.baseline import HotpotBaseline
from qa_zoo.readers.multi_hop.parts import SentenceCNN
from qa_zoo.tasks.multi_hop.supporting_facts import MultiHopBatch


class SupportingFactCNN(FactReader):
    """Classifies sentences from U, and gives no answer."""

    def __init__(self, embedder: Embedder, **sizes: Any) -> None:
        super().__init__(embedder, **sizes)
        self.cnn, self.fact = SentenceCNN(self.hidden), Linear(SentenceCNN.width, 1)

    def forward(self, batch: MultiHopBatch) -> Scores:
        return Scores(self.fact_logits(batch, self.fact(self.cnn(*self.encode(batch)))))


class _ConvolvedSentences(nn.Module):
    """v_s is a projection of the CNN's features of M."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.cnn, self.output = SentenceCNN(width), Linear(SentenceCNN.width, 2 * hidden)

    def forward(self, text: Text, m: Float[Tensor, "B T H"], sentences: Segments) -> Float[Tensor, "B S 2H"]:
        return self.output(self.cnn(m, sentences))


class HotpotIntegratedCNN(HotpotBaseline):
    """The baseline, with the CNN in place of the BiGRU that finds the facts."""

    sentence_encoder_class = _ConvolvedSentences
