"""What a reader that starts from trained ones needs to learn its new data: output words, options and first weights."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from qa_zoo.data.batches import Batches, Part
from qa_zoo.data.cache.table import Table
from qa_zoo.data.text.vocabulary import RESERVED_WORDS, Vocabulary
from qa_zoo.options import Node
from qa_zoo.readers.base import Reader
from qa_zoo.readers.generative.base import GenerativeReader
from qa_zoo.readers.generative.pointer_generator import PointerGenerator
from qa_zoo.readers.memory.base import MemoryReader
from qa_zoo.tasks.generative.references import reference_lengths

_SAMPLE_SIZE = 32


def adapted_to_parents(
    options: Node,
    vocabulary: Vocabulary,
    fresh: Vocabulary,
    train: Table,
    parent: Reader[Any] | None,
    warm_starts: Sequence[Reader[Any]],
) -> tuple[dict[str, Any], Vocabulary]:
    """Give the options and vocabulary to build a reader with. They change only if it starts from generators.

    Args:
        options: The config's `model` group.
        vocabulary: The words of `parent` and then those of `fresh`.
        fresh: The vocabulary that training from scratch would have.
        train: The training split.
        parent: The reader that `init_from` names.
        warm_starts: Those that `warm_start` names.
    """
    if isinstance(parent, GenerativeReader):
        options = _without_stale_options(options, parent, train)
    generators = [reader for reader in (parent, *warm_starts) if isinstance(reader, GenerativeReader)]
    for generator in generators:
        vocabulary = vocabulary.extended(generator.indexing.vocabulary.words)
    return _with_output_words(options, vocabulary, fresh, generators) if generators else (dict(options), vocabulary)


def init_new_outputs(reader: Reader[Any], train: Sequence[Table]) -> None:
    """Initialise the output words or labels that a reader's parents lacked, from a sample of the new data.

    Args:
        reader: With its parents' weights.
        train: The training split of each of its networks.
    """
    networks = [module for module in reader.modules() if isinstance(module, GenerativeReader | MemoryReader)]
    for network, table in reversed(list(zip(networks, train, strict=False))):  # Shared weights end as the first's.
        if network.new_outputs.any():
            rows = table.trainable[np.linspace(0, len(table.trainable) - 1, _SAMPLE_SIZE, dtype=np.int64)]
            (batch,) = Batches(table, reader.task, reader.indexing)[[Part(np.unique(rows))]]
            network.eval().init_new_outputs(batch.inputs)
            network.train()


def _with_output_words(
    options: Node, vocabulary: Vocabulary, fresh: Vocabulary, parents: Sequence[GenerativeReader]
) -> tuple[dict[str, Any], Vocabulary]:
    """Let a generator generate what its parents do, and what it would if it were trained from scratch.

    The softmax covers a prefix of the vocabulary. So those words move to the front, and `generates` grows to hold them.
    The new data's come first, since word dropout spares the first words.
    """
    if (generates := options.get("generates")) is None:
        return dict(options), vocabulary
    outputs = [fresh.words, *(parent.indexing.vocabulary.words[: parent.output_size] for parent in parents)]
    front = dict.fromkeys(chain.from_iterable(words[: RESERVED_WORDS + generates] for words in outputs))
    reordered = Vocabulary(list(front | dict.fromkeys(vocabulary.words)), vocabulary.fixed)
    return {**options, "generates": max(generates, len(front) - RESERVED_WORDS)}, reordered


def _without_stale_options(options: Node, parent: GenerativeReader, train: Table) -> dict[str, Any]:
    """Replace the inherited options that belong to the parent's own data or schedule."""
    options = dict(options)
    min_length = options.get("min_length")
    if min_length == parent.min_length != "auto" and np.median(reference_lengths(train)) < min_length:
        options["min_length"] = "auto"
    has_learned_coverage = isinstance(parent, PointerGenerator) and parent.coverage_from and parent.decoder.cover.any()
    if has_learned_coverage and options["coverage_from"] == parent.coverage_from:
        options["coverage_from"] = 0  # The parent reached that phase, so go on in it, at the optimiser's own rate.
        if options.get("coverage_lr") == parent.coverage_lr:
            options["coverage_lr"] = None
    return options
