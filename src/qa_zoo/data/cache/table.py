"""Featurised examples as ragged columns of numbers, in memory or memory-mapped.

A table owes nothing to any model's vocabulary. It numbers words in a lexicon of its own, and numbers them
again within each example, so that equal words can be matched whether or not a model knows them.
"""

import struct
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from qa_zoo.data.example import Example
from qa_zoo.data.text.vocabulary import PADDING
from qa_zoo.errors import InputError

MAX_TOKENS, _MAX_CHARACTERS = 100_000, 2_000_000
TUNING_ROWS = 500
WORDS, EXAMPLE, _TRAINABLE, _HASH, _ID_HASH = "_words", "_example", "_trainable", "_hash", "_id_hash"


def check_size(example: Example, size: int, unit: str, limit: int) -> None:
    """Refuse an example that would take unreasonably long."""
    if size > limit:
        raise InputError(f"Example {example.id} has {size:,} {unit}; the limit is {limit:,}. Split it.")


class Features(NamedTuple):
    """What a task makes of one example.

    Attributes:
        texts: Word sequences by name. Batches are bucketed by the length of the first. Inputs come before targets.
        arrays: Any other sequences of integers, by name.
        trainable: Whether the loss is defined. The example is scored in any case.
        counts: What had to be cut or left out, under the labels that a note will show: "passages were cut".
    """

    texts: dict[str, list[str]]
    arrays: dict[str, list[int]]
    trainable: bool
    counts: Mapping[str, int] = MappingProxyType({})


class Column:
    """Rows of unequal length, end to end."""

    def __init__(self, values: NDArray[Any], sizes: NDArray[np.int32]) -> None:
        self.values, self.sizes = values, sizes
        self.starts = sizes.cumsum(dtype=np.int64) - sizes

    def __getitem__(self, row: int) -> NDArray[Any]:
        return self.values[self.starts[row] : self.starts[row] + self.sizes[row]]

    def padded(self, rows: NDArray[np.int64], width: int) -> NDArray[np.int64]:
        """Stack some rows, filled up with zeros."""
        positions = np.arange(width)
        real = positions < self.sizes[rows, None]
        block = np.zeros(real.shape, np.int64)
        block[real] = self.values[(self.starts[rows, None] + positions)[real]]
        return block


@dataclass
class Table:
    """A split, ready to be batched.

    Attributes:
        columns: The task's texts and arrays, and ours. A text holds *identities*: 1 for the example's first
            distinct word, 2 for its second, and so on. The column `WORDS` gives each identity's place in `lexicon`.
        texts: Which columns are texts.
        lexicon: Every word of the split, after the padding.
        tally: What the source and the task counted.
        digest: A hash of the examples, equal for equal examples whatever format they came in.
    """

    columns: Mapping[str, Column]
    texts: list[str]
    lexicon: list[str]
    tally: dict[str, int] = field(default_factory=dict)
    digest: str = ""

    @classmethod
    def of(cls, examples: Iterable[Example], featurize: Callable[[Example], Features]) -> "Table":
        """Build a table in memory."""
        builder = TableBuilder(featurize)
        return cls(builder.columns(examples), builder.texts, builder.lexicon, builder.tally)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def lengths(self) -> NDArray[np.int32]:
        """The length of each example's first text."""
        return self.columns[self.texts[0]].sizes

    @cached_property
    def trainable(self) -> NDArray[np.int64]:
        """The rows on which the loss is defined."""
        return np.flatnonzero(self.columns[_TRAINABLE].values)

    @property
    def hashes(self) -> NDArray[np.uint64]:
        """A hash of each example's passages and question, whatever their letter case and spacing."""
        return self.columns[_HASH].values.astype(np.int32, copy=False).view(np.uint64)

    def drawn(self, count: int) -> NDArray[np.int64]:
        """Draw rows by a hash of their ids, so that the same examples are drawn for every task and in any order."""
        return np.sort(np.argsort(self.columns[_ID_HASH].values, kind="stable")[:count])

    @property
    def held_out(self) -> NDArray[np.int64]:
        """The rows of a training split that a task which tunes thresholds may keep for that."""
        return self.drawn(min(TUNING_ROWS, len(self) // 10))

    def example(self, row: int) -> Example:
        """Recover an example, whole."""
        return Example.from_bytes(self.columns[EXAMPLE][row].tobytes())

    def untrainable(self) -> Iterator[Example]:
        """Yield the examples on which the loss is not defined."""
        return map(self.example, np.flatnonzero(self.columns[_TRAINABLE].values == 0).tolist())

    def ranked_words(self) -> list[str]:
        """List the words by the number of examples that hold them, commonest first."""
        values, block = self.columns[WORDS].values, 1 << 22
        counts = np.zeros(len(self.lexicon), np.int64)
        for start in range(0, len(values), block):
            counts += np.bincount(values[start : start + block], minlength=len(counts))
        return [word for _, word in sorted(zip((-counts[1:]).tolist(), self.lexicon[1:], strict=True))]


class TableBuilder:
    """Turns examples into columns, a chunk at a time."""

    def __init__(self, featurize: Callable[[Example], Features]) -> None:
        self._featurize = featurize
        self.texts: list[str] = []
        self.tally: Counter[str] = Counter()
        self._lexicon: defaultdict[str, int] = defaultdict(count(1).__next__, {PADDING: 0})

    @property
    def lexicon(self) -> list[str]:
        """The words met so far, by number."""
        return list(self._lexicon)

    def columns(self, examples: Iterable[Example]) -> dict[str, Column]:
        """Encode some more examples."""
        values: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        sizes: defaultdict[str, list[int]] = defaultdict(list)
        serialised = []
        for example in examples:
            texts = (example.context, example.question, *example.candidates)
            check_size(example, sum(map(len, texts)), "characters", _MAX_CHARACTERS)  # before the work of tokenising
            features = self._featurize(example)
            check_size(example, sum(map(len, features.texts.values())), "tokens", MAX_TOKENS)
            if features.counts:
                self.tally += Counter(features.counts)
            identities: defaultdict[str, int] = defaultdict(count(1).__next__)
            rows = {name: list(map(identities.__getitem__, text)) for name, text in features.texts.items()}
            rows |= features.arrays
            rows |= {WORDS: [0, *map(self._lexicon.__getitem__, identities)], _TRAINABLE: [features.trainable]}
            inputs = f"{example.context}\0{example.question}".lower().encode(errors="replace")
            rows[_HASH] = list(struct.unpack("2i", xxhash.xxh3_64_digest(inputs.translate(None, b" \t\r\n"))))
            rows[_ID_HASH] = [xxhash.xxh32_intdigest(example.id.encode(errors="replace")) >> 1]
            for name, row in rows.items():
                values[name].fromlist(row)
                sizes[name].append(len(row))
            serialised.append(example.to_bytes())
        self.texts = list(features.texts)
        columns = {name: Column(np.array(values[name], np.int32), np.array(sizes[name], np.int32)) for name in values}
        stored = Column(np.frombuffer(b"".join(serialised), np.uint8), np.array(list(map(len, serialised)), np.int32))
        return columns | {EXAMPLE: stored}
