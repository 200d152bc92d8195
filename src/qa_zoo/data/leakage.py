"""Leakage: recognising the examples that shaped a model, in whatever file, format, order or split they come again."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import xxhash
from numpy.typing import NDArray

from qa_zoo.data.batches import Featurizer
from qa_zoo.data.cache.table import Table
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.sources.base import Size, Source
from qa_zoo.errors import InputError, MissingSplitError

Use = Literal["train", "validation"]

# A hash is XORed with the salt of its use, so that one array holds both kinds. Stored models depend on these values.
_SALTS = {"train": np.uint64(0), "validation": np.uint64(0x9E3779B97F4A7C15)}
_HOW_USED = {"train": "trained on", "validation": "selected (validated) on"}


class NotScorableError(InputError):
    """A split is missing, has no answers, or has leaked into the model."""


@dataclass(frozen=True)
class TrainFingerprints:
    """Hashes of the examples that a model was trained on or selected on, and of the whole splits that they came in."""

    hashes: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))

    @classmethod
    def of(cls, table: Table, use: Use = "train") -> "TrainFingerprints":
        """Remember a split that gave the gradients (`train`) or chose the checkpoint (`validation`)."""
        return cls(np.union1d(table.hashes, _split_hashes(table)) ^ _SALTS[use])

    @classmethod
    def of_digest(cls, digest: str, use: Use) -> "TrainFingerprints":
        """Remember a split of which only the `Table.digest` is known."""
        return cls(np.array([_shortened(digest) ^ _SALTS[use]]))

    def __or__(self, other: "TrainFingerprints") -> "TrainFingerprints":
        return TrainFingerprints(np.union1d(self.hashes, other.hashes))

    def matches(self, table: Table, use: Use) -> NDArray[np.bool_]:
        """Mark the rows of a split that were put to a use."""
        return np.isin(table.hashes ^ _SALTS[use], self.hashes) | self.has_split(table, use)

    def has_split(self, table: Table, use: Use) -> bool:
        """Tell whether this very split was put to a use."""
        return bool(np.isin(_split_hashes(table) ^ _SALTS[use], self.hashes).any())

    def has_digest(self, digest: str, use: Use) -> bool:
        """Tell the same from a split's `Table.digest` alone."""
        return bool(np.isin(_shortened(digest) ^ _SALTS[use], self.hashes))


def _shortened(digest: str) -> np.uint64:
    return np.uint64(int(digest[:16], 16))


def _split_hashes(table: Table) -> NDArray[np.uint64]:
    """Hash a split exactly, and again without regard to its ids and order."""
    unordered = xxhash.xxh3_64_intdigest(np.sort(table.hashes).tobytes())
    return np.array([_shortened(table.digest), unordered], np.uint64)


def check_scorable(corpus: Corpus, split: str, task: Featurizer[Any], fingerprints: TrainFingerprints) -> list[str]:
    """Prepare a split, and give the notes that go with its score.

    Raises:
        NotScorableError: Among other reasons, most of it was trained on or, for a test split, trained or selected on.
    """
    table = _labelled_table(corpus, split, task)
    uses: tuple[Use, ...] = ("train", "validation") if split == "test" else ("train",)
    overlaps = [
        f"the model was {_HOW_USED[use]} {count:,} of its {len(table):,} examples"
        for use in uses
        if (count := fingerprints.matches(table, use).sum())
    ]
    if _has_leaked(table, corpus.source, fingerprints, uses):
        raise NotScorableError(f"{split}: not scored, since {' and '.join(overlaps)}.")
    return corpus.notes(split, table.tally) + [f"{split}: {overlap}." for overlap in overlaps]


def scorable(
    corpus: Corpus, split: str, task: Featurizer[Any], fingerprints: TrainFingerprints
) -> tuple[bool, list[str]]:
    """Say whether a new run can score a split, and give the notes that go with its score or its absence.

    Args:
        corpus: The run's. Its validation split is taken to select the model.
        split: `validation` or `test`.
        task: Prepares the split.
        fingerprints: What the model is trained on, and what any model that it starts from was trained or selected on.

    Raises:
        InputError: The test split is the validation split over again.
    """
    try:
        if split == "test":
            test, selected_on = _labelled_table(corpus, split, task), validation_fingerprints(corpus, task)
            # With data.splits.validation=test, the user has given up the test split, which is then just not scored.
            if corpus.origin("validation") != "test" and _has_leaked(test, corpus.source, selected_on, ["validation"]):
                raise InputError(
                    f"{selected_on.matches(test, 'validation').sum():,} of the {len(test):,} test examples are also "
                    "validation examples, on which the model is selected. Give a separate test split, or none."
                )
            fingerprints |= selected_on
        return True, check_scorable(corpus, split, task, fingerprints)
    except NotScorableError as error:
        return False, [str(error)]


def validation_fingerprints(corpus: Corpus, task: Featurizer[Any]) -> TrainFingerprints:
    """Remember the examples on which a model is selected, if the corpus has any."""
    with suppress(MissingSplitError):
        return TrainFingerprints.of(corpus.table("validation", task), "validation")
    return TrainFingerprints()


def _labelled_table(corpus: Corpus, split: str, task: Featurizer[Any]) -> Table:
    if not corpus.source.labelled(corpus.origin(split)):
        raise NotScorableError(f"{split}: not scored, as its answers are not published.")
    try:
        table = corpus.table(split, task)
    except MissingSplitError as error:
        raise NotScorableError(f"{split}: not scored. {error}") from error
    if not table.tally[Size.LABELLED]:
        raise NotScorableError(f"{split}: not scored, as it has no answers.")
    return table


def _has_leaked(table: Table, source: Source, fingerprints: TrainFingerprints, uses: Sequence[Use]) -> bool:
    """Tell whether most of a split has shaped a model. Where examples recur by chance, only the very split counts."""
    if source.repeats_itself:
        return any(fingerprints.has_split(table, use) for use in uses)
    return bool(np.any([fingerprints.matches(table, use) for use in uses], axis=0).mean() > 0.5)
