"""From a table's rows to padded tensors, with no Python loop over tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar
from weakref import WeakValueDictionary

import numpy as np
import torch
from jaxtyping import Bool, Int
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset, get_worker_info

from qa_zoo.data.cache.table import WORDS, Features, Table
from qa_zoo.data.example import Example
from qa_zoo.data.text.indexing import Index, Indexing
from qa_zoo.nested import map_tensors

Inputs = TypeVar("Inputs")


class Text(NamedTuple):
    """A batch of word sequences, padded with zeros.

    Attributes:
        words: Vocabulary ids.
        identities: Equal for equal words within one example, known or not, across all its texts. In the example's
            first text they are at most T.
        lengths: The number of real tokens.
        views: What the model's `Indexing.views` made of the words.
    """

    words: Int[Tensor, "B T"]
    identities: Int[Tensor, "B T"]
    lengths: Int[Tensor, " B"]
    views: dict[str, Any]

    @property
    def mask(self) -> Bool[Tensor, "B T"]:
        """True at real tokens."""
        return self.identities > 0


def bucket(size: int) -> int:
    """Round a length up by at most an eighth or 8, so that few shapes occur and each is compiled for once."""
    step = max(8, 1 << max(size.bit_length() - 4, 0))
    return max(step, size + -size % step)


def places(sizes: Int[Tensor, "B N"], longest: int) -> Int[Tensor, "B N longest"]:
    """Say where each token of some phrases stands in the text that holds them end to end; 0 beyond a phrase's end."""
    steps = torch.arange(longest)
    return ((sizes.cumsum(1) - sizes)[..., None] + steps) * (steps < sizes[..., None])


@dataclass
class Rows:
    """Some rows of a table, for a task to collate and later to decode."""

    dataset: "Batches[Any]"
    indices: NDArray[np.int64]
    seed: int | None = None

    @cached_property
    def examples(self) -> list[Example]:
        """The examples as their source gave them."""
        return [self.dataset.table.example(row) for row in self.indices]

    def array(self, name: str) -> Int[Tensor, "B T"]:
        """Pad one of the task's arrays with zeros. One as long as a text gets that text's shape."""
        return torch.from_numpy(self._padded(name))

    def sizes(self, name: str) -> Int[Tensor, " B"]:
        """Give the lengths of one of the task's arrays."""
        return torch.from_numpy(self.dataset.table.columns[name].sizes[self.indices])

    def number(self, name: str) -> Int[Tensor, " B"]:
        """Collect one of the task's arrays that has a single element."""
        return torch.from_numpy(self.dataset.table.columns[name].padded(self.indices, 1)[:, 0])

    def text(self, name: str) -> Text:
        """Pad one of the task's texts."""
        identities = self._padded(name)
        words, in_lexicon = (
            np.take_along_axis(ids, identities, 1) for ids in (self._vocabulary_ids, self._lexicon_ids)
        )
        views = {key: view(in_lexicon) for key, view in self.dataset.index.views.items()}
        return Text(torch.from_numpy(words), torch.from_numpy(identities), self.sizes(name), views)

    def _padded(self, name: str) -> NDArray[np.int64]:
        column = self.dataset.table.columns[name]
        return column.padded(self.indices, bucket(int(column.sizes[self.indices].max())))

    @cached_property
    def _lexicon_ids(self) -> NDArray[np.int64]:
        return self._padded(WORDS)

    @cached_property
    def _vocabulary_ids(self) -> NDArray[np.int64]:
        return self.dataset.index.vocabulary_ids(self._lexicon_ids, self.seed)


class Featurizer(Protocol[Inputs]):  # type: ignore[misc]
    """The half of a task that the data layer needs."""

    @property
    def holds_out(self) -> bool:
        """Whether some examples must be kept from training, to tune thresholds on."""

    def featurize(self, example: Example) -> Features:
        """Reduce an example to words and integers. This runs once; the result is cached."""

    def collate(self, rows: Rows) -> Inputs:
        """Make a reader's inputs: a named tuple of tensors, which may nest."""


@dataclass
class Batch(Generic[Inputs]):
    """A reader's inputs for one forward pass, the rows they came from, and the weight of their mean loss."""

    inputs: Inputs
    rows: Rows
    weight: float

    def to(self, device: torch.device, non_blocking: bool = True) -> Self:
        """Move the tensors."""
        return self._map(lambda tensor: tensor.to(device, non_blocking=non_blocking and device.type == "cuda"))

    def pin_memory(self) -> Self:
        """Pin the tensors, so that moving them need not wait for the GPU."""
        return self._map(Tensor.pin_memory)

    def _map(self, function: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, inputs=map_tensors(function, self.inputs))


class Part(NamedTuple):
    """The rows of one forward pass, the weight of their mean loss, and in training a seed for word dropout."""

    rows: NDArray[np.int64]
    weight: float = 1.0
    seed: int | None = None


class Batches(Dataset[list[Batch[Inputs]]]):
    """A table as one model sees it. Indexing it with some parts collates them."""

    def __init__(self, table: Table, task: Featurizer[Inputs], indexing: Indexing) -> None:
        self.table, self.task, self.index = table, task, Index(indexing, table.lexicon)
        _alive[id(self)] = self

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A loader's worker sends back batches that refer to its parent's copy, and not the whole table with each."""
        return (_parents_copy, (id(self),)) if get_worker_info() else super().__reduce_ex__(protocol)

    def __getitem__(self, parts: Sequence[Part]) -> list[Batch[Inputs]]:
        selections = [(Rows(self, part.rows, part.seed), part.weight) for part in parts]
        return [Batch(self.task.collate(rows), rows, weight) for rows, weight in selections]


_alive: WeakValueDictionary[int, Batches[Any]] = WeakValueDictionary()


def _parents_copy(address: int) -> Batches[Any]:
    return _alive[address]
