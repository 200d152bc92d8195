"""What a data set holds, before anything is trained on it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import NonNegativeInt

from qa_zoo.data.cache.table import WORDS, Table
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.example import Example
from qa_zoo.data.overlap import passage_hashes
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.errors import MissingSplitError
from qa_zoo.tasks.base import Task

_SAMPLES = 3


def inspect(
    corpus: Corpus,
    task: Task[Any],
    splits: Sequence[str],
    vocabulary_size: NonNegativeInt,
    generates: int | None = None,
) -> dict[str, dict[str, Any]]:
    """Describe those of `splits` that exist, as `task` sees them. A generator `generates` so many words."""
    tables, missing = {}, []
    for split in splits:
        try:
            tables[split] = corpus.table(split, task)
        except MissingSplitError as error:
            missing.append(error)
    if not tables:
        raise missing[0]

    own_training_data = not corpus.source.is_benchmark and corpus.source.has(corpus.origin("train"))
    words = (corpus.table("train", task) if own_training_data else next(iter(tables.values()))).ranked_words()
    vocabulary = Vocabulary().extended(words, vocabulary_size) if "train" in tables else None
    generated = Vocabulary().extended(words, min(vocabulary_size, generates or vocabulary_size))
    passages = (
        {split: [passage_hashes(table.example(row)) for row in range(len(table))] for split, table in tables.items()}
        if len(tables) > 1
        else {}
    )
    found = {}
    for split, table in tables.items():
        facts: dict[str, Any] = {"examples": len(table), **table.tally}
        facts["reachable_percent"] = round(100 * len(task.reachable(table, generated)) / len(table), 2)
        for name in table.texts:
            sizes = table.columns[name].sizes
            facts[f"{name}_tokens"] = {
                "median": int(np.median(sizes)),
                "mean": round(sizes.mean(), 1),
                "max": int(sizes.max()),
            }
        facts["distinct_words"] = len(table.lexicon) - 1
        if vocabulary:
            facts["vocabulary_coverage_percent"] = _coverage(table, vocabulary)
        facts |= _overlaps(split, passages)
        rows = np.unique(np.linspace(0, len(table) - 1, _SAMPLES).astype(int))
        found[split] = facts | {
            "notes": corpus.notes(split, table.tally),
            "samples": [_sample(table.example(r)) for r in rows],
        }
    return found


def _overlaps(split: str, passages: Mapping[str, Sequence[tuple[set[int], set[int]]]]) -> dict[str, int]:
    """Count the examples whose gold passage another split has too, and the distinct distractors that it has.

    Training has seen a passage in either role. In the other splits, a gold passage counts only where it is gold too.
    """
    counts = {}
    for other in [other for other in passages if other != split]:
        gold, distractors = (set().union(*hashes) for hashes in zip(*passages[other], strict=True))
        seen = gold | distractors if other == "train" else gold
        counts[f"passages_also_in_{other}"] = sum(not own.isdisjoint(seen) for own, _ in passages[split])
        if own_distractors := set().union(*(own for _, own in passages[split])):
            counts[f"distractors_also_in_{other}"] = len(own_distractors & (gold | distractors))
    return counts


def _coverage(table: Table, vocabulary: Vocabulary) -> float:
    """Give the share of the first text's tokens that the vocabulary knows, over at most 10,000 evenly spaced rows."""
    known, text, words = vocabulary.ids(table.lexicon) >= 0, table.columns[table.texts[0]], table.columns[WORDS]
    tokens = np.concatenate([words[row][text[row]] for row in range(0, len(table), len(table) // 10_000 + 1)])
    return round(100 * float(known[tokens].sum()) / max(1, len(tokens)), 2)


def _sample(example: Example) -> dict[str, Any]:
    answers = [answer.text for answer in example.answers]
    sample = {"id": example.id, "passage": example.context, "question": example.question, "answers": answers}
    return sample | ({"candidates": list(example.candidates)} if example.candidates else {})
