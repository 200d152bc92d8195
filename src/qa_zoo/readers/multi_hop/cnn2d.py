"""The 2D CNN variants of Cruz-Albrecht and Patel 2019, in our reconstruction: a convolution in place of a BiGRU.

The source is a poster, with no report or code. It varies the baseline of https://arxiv.org/abs/1809.09600.
"""

from jaxtyping import Float
from torch import Tensor

from qa_zoo.data.batches import Text
from qa_zoo.layers.segments import Segments
from qa_zoo.readers.multi_hop.baseline import HotpotBaseline
from qa_zoo.readers.multi_hop.parts import ImageCNN


class _ImageSentences(ImageCNN):
    """v_s is the maximum over a sentence of the convolved M."""

    def forward(self, text: Text, m: Float[Tensor, "B T H"], sentences: Segments) -> Float[Tensor, "B S 2H"]:  # type: ignore[override]
        return sentences.max(super().forward(text, m))


class HotpotCNN2D(HotpotBaseline):
    """Version 1 convolves before the facts are classified."""

    sentence_encoder_class = _ImageSentences


class HotpotCNN2DV2(HotpotBaseline):
    """Version 2 convolves after that, on the way to the answer's start."""

    start_encoder_class = ImageCNN
