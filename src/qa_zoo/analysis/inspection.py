"""What a data set holds, before anything is trained on it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xxhash
from pydantic import NonNegativeInt

from qa_zoo.data.corpus import Corpus
from qa_zoo.data.example import Example
from qa_zoo.data.table import WORDS, Table
from qa_zoo.data.vocabulary import Vocabulary
from qa_zoo.errors import MissingSplitError
from qa_zoo.tasks.base import Task

_SAMPLES = 3


def inspect(
    corpus: Corpus, task: Task[Any], splits: Sequence[str], vocabulary_size: NonNegativeInt
) -> dict[str, dict[str, Any]]:
    """Describe those of `splits` that exist, as `task` sees them."""
    tables, missing = {}, []
    for split in splits:
        try:
            tables[split] = corpus.table(split, task)
        except MissingSplitError as error:
            missing.append(error)
    if not tables:
        raise missing[0]

    vocabulary = Vocabulary().extended(tables["train"].ranked_words(), vocabulary_size) if "train" in tables else None
    passages = {split: _passage_hashes(table) for split, table in tables.items()} if len(tables) > 1 else {}
    found = {}
    for split, table in tables.items():
        facts: dict[str, Any] = {"examples": len(table), **table.tally}
        facts["reachable_percent"] = round(100 * len(table.trainable) / len(table), 2)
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
        for other in [other for other in passages if other != split]:
            facts[f"passages_also_in_{other}"] = int(np.isin(passages[split], passages[other]).sum())
        rows = np.unique(np.linspace(0, len(table) - 1, _SAMPLES).astype(int))
        found[split] = facts | {
            "notes": corpus.caveats(split, table.tally),
            "samples": [_sample(table.example(r)) for r in rows],
        }
    return found


def _passage_hashes(table: Table) -> Any:
    contexts = (" ".join(table.example(row).context.lower().split()) for row in range(len(table)))
    return np.fromiter((xxhash.xxh3_64_intdigest(text.encode(errors="replace")) for text in contexts), np.uint64)


def _coverage(table: Table, vocabulary: Vocabulary) -> float:
    """Give the share of the first text's tokens that the vocabulary knows, over at most 10,000 evenly spaced rows."""
    known, text, words = vocabulary.ids(table.lexicon) >= 0, table.columns[table.texts[0]], table.columns[WORDS]
    tokens = np.concatenate([words[row][text[row]] for row in range(0, len(table), len(table) // 10_000 + 1)])
    return round(100 * float(known[tokens].sum()) / max(1, len(tokens)), 2)


def _sample(example: Example) -> dict[str, Any]:
    answers = [answer.text for answer in example.answers]
    sample = {"id": example.id, "passage": example.context, "question": example.question, "answers": answers}
    return sample | ({"candidates": list(example.candidates)} if example.candidates else {})
