"""Deciding from the training split whether a task should split affixes off words."""

from copy import copy
from itertools import chain
from typing import Any, Protocol

import numpy as np

from qa_zoo.data.cache.table import Features, Table
from qa_zoo.data.example import Example
from qa_zoo.data.text import affixes
from qa_zoo.tasks.base import reachable_rows

_SAMPLE, _LEAST_SHARE, _LEAST_COUNT = 2000, 0.02, 3


class _Splitting(Protocol):
    affixes: tuple[str, ...]

    def featurize(self, example: Example) -> Features: ...


def with_affixes(task: _Splitting, chosen: list[str]) -> Any:
    """Copy a task, with other affixes."""
    changed = copy(task)
    changed.affixes = tuple(chosen)
    return changed


def learn_affixes(task: _Splitting, train: Table) -> dict[str, Any]:
    """Extend the option `affixes`, if that makes 2% more of the examples reachable.

    English data has only a few slips such as "Europe" in "European", and keeps its tokens.
    """
    reachable = reachable_rows(train)
    missed = map(train.example, np.setdiff1d(np.arange(len(train)), reachable))
    found = list(filter(None, map(affixes.answer_affixes, missed)))
    if not _is_enough(len(found), len(train)):
        return {}
    extended = sorted(affixes.commonest(chain(*found)).union(task.affixes))
    rows = train.drawn(_SAMPLE)
    sample = Table.of(map(train.example, rows), with_affixes(task, extended).featurize)
    gain = len(reachable_rows(sample)) - int(np.isin(rows, reachable).sum())
    return {"affixes": extended} if _is_enough(gain, len(rows)) else {}


def _is_enough(count: int, examples: int) -> bool:
    return count >= min(max(_LEAST_COUNT, _LEAST_SHARE * examples), examples / 2)
