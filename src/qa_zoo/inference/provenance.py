"""Checking the data that is about to be scored against what a stored run recorded of its own."""

from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any

from qa_zoo.config.hub import locate_model
from qa_zoo.data.corpus import READER_OPTIONS, Corpus
from qa_zoo.data.example import SPLITS
from qa_zoo.data.leakage import TrainFingerprints, validation_fingerprints
from qa_zoo.errors import InputError
from qa_zoo.inference.predictor import Model
from qa_zoo.options import Node
from qa_zoo.runs.folder import Run, read_description
from qa_zoo.tasks.base import Task


def _stored_data(path: Path) -> Node:
    return read_description(locate_model(path))["data"]


def _recorded_digests(path: Path) -> dict[str, str]:
    """Read the digest of each split that a run prepared. A model that was copied out of its run has none."""
    folder = locate_model(path).resolve()
    run = Run(folder.parent)
    if run.model != folder:
        return {}
    status = run.status()
    return status.get("scored_on", {}) | status.get("data", {})


def is_own_split(path: Path, data: Node, split: str) -> bool:
    """Tell whether a `data` group, whose paths are absolute, names the same split as a run's."""
    own = _stored_data(path)
    ignored = {*READER_OPTIONS, "limit", "evaluation_limit"}
    if own.get(split):  # It has a file of its own.
        ignored |= set(SPLITS) - {split}
    return all(data.get(key) == own.get(key) for key in {*own, *data} - ignored)


def check_unchanged(path: Path, corpus: Corpus, split: str, task: Task[Any]) -> None:
    """Refuse a run's own split if its examples are no longer those of the run.

    Args:
        path: The run, or its `model/`.
        corpus: The run's own data as it is now, perhaps with other limits.
        split: If the run never read it, validation vouches for it, as the two may be drawn from one file.
        task: Prepares the split.
    """
    recorded = _recorded_digests(path)
    checked = split if split in recorded else "validation"
    if checked not in recorded:
        return
    own = _stored_data(path)
    as_run = copy(corpus)
    as_run.limit, as_run.evaluation_limit = own.get("limit"), own.get("evaluation_limit")
    if as_run.sample_size(checked) == corpus.sample_size(checked):
        digest = corpus.table(checked, task).digest
    else:
        digest = as_run.digest(checked)
    if digest != recorded[checked]:
        raise InputError(
            f"The {checked} data has changed since {path} was made, so this is not that run's {split} split. "
            "Restore the data, or score other data by name with `evaluate --path FILE`."
        )


def recall_validation(path: Path, model: Model, data: Node) -> None:
    """Add a run's validation examples to its model's fingerprints if they are not among them, as in a pipeline.

    Args:
        path: The run, or its `model/`.
        model: The run's.
        data: What is about to be scored. No other data set is fetched from the hub for the sake of this check.
    """
    digest, own = _recorded_digests(path).get("validation"), _stored_data(path)
    if digest and model.fingerprints.has_digest(digest, "validation"):
        return
    if digest:
        model.fingerprints |= TrainFingerprints.of_digest(digest, "validation")
    if not own.get("hub") or own["hub"] == data.get("hub"):
        with suppress(InputError):  # Its files may be on another machine.
            model.fingerprints |= validation_fingerprints(Corpus.from_config(own), model.task)
