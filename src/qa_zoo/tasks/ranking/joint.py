"""Find the answer among several passages, and learn to rank them on the way."""

from typing import NamedTuple

from jaxtyping import Bool, Int
from torch import Tensor

from qa_zoo.data.batches import Rows, bucket, places
from qa_zoo.data.cache.table import MAX_TOKENS, Features, check_size
from qa_zoo.data.example import Example
from qa_zoo.data.text.token_features import Numbers
from qa_zoo.tasks.base import REACHABLE
from qa_zoo.tasks.ranking.passages import passage_arrays
from qa_zoo.tasks.span.chunks import ChunkTask, SpanBatch


class JointBatch(NamedTuple):
    """A joint reader's inputs. P counts passages, and N a passage's tokens.

    Attributes:
        span: The passages end to end, and the answer's chunks.
        sizes: The number of tokens in each passage; 0 for padding.
        places: Where each passage's tokens stand in `span.passage`.
        relevant: Which passages hold the answer.
    """

    span: SpanBatch
    sizes: Int[Tensor, "B P"]
    places: Int[Tensor, "B P N"]
    relevant: Bool[Tensor, "B P"]


class JointTask(ChunkTask[JointBatch]):
    """All of an answer's tokens are targets, so it need not be a candidate to be learned from."""

    def featurize(self, example: Example) -> Features:
        features = self.features(marked := self.mark(example))
        padded = len(marked.sizes) * max(marked.sizes)
        check_size(example, padded, "tokens once its passages are made equally long", MAX_TOKENS)
        features.arrays.update(passage_arrays(marked))
        if not example.answers:  # The reader has no way to abstain.
            return Features(features.texts, features.arrays | {REACHABLE: [0]}, trainable=False)
        return features

    def _is_learnable(self, allowed: Numbers | None, first: int, last: int) -> bool:
        return True

    def collate(self, rows: Rows) -> JointBatch:
        count = int(rows.sizes("sizes").max())
        sizes, relevant = rows.array("sizes")[:, :count], rows.array("relevant")[:, :count]
        return JointBatch(self.span_batch(rows), sizes, places(sizes, bucket(int(sizes.max()))), relevant.bool())
