"""Scoring a stored model on a corpus, and writing a run's results."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from qa_zoo.data.corpus import Corpus
from qa_zoo.data.leakage import TrainFingerprints, Use
from qa_zoo.data.sources.base import Source
from qa_zoo.data.cache.table import Table
from qa_zoo.errors import InputError, MissingSplitError
from qa_zoo.inference.predictor import Model
from qa_zoo.inference.submissions import write_submission
from qa_zoo.metrics.base import Scorer
from qa_zoo.runs.files import write_json_lines
from qa_zoo.runs.folder import Run
from qa_zoo.tasks.base import Evaluation, Task

_HOW_USED = {"train": "trained on", "validation": "selected (validated) on"}


class NotScorableError(InputError):
    """A split is missing, has no answers, or has leaked into the model."""


def evaluate(model: Model, corpus: Corpus, split: str) -> Evaluation:
    """Score every example of a split, unless it has leaked into the model."""
    scorer = scorer_of(model, corpus)
    check_scorable(corpus, split, model.task, model.seen)
    return Evaluation.of(model.read(lambda task: corpus.table(split, task)), scorer)


def submission(model: Model, corpus: Corpus, split: str) -> str:
    """Answer a split whose answers are not published, in the format of the benchmark's own scorer."""
    answered = model.read(lambda task: corpus.table(split, task))
    return write_submission(answered, scorer_of(model, corpus)(), corpus.source)


def scorer_of(model: Model, corpus: Corpus) -> type[Scorer]:
    """Choose the protocol for a model on a corpus, or refuse the pair."""
    if reason := model.task.unsuited(corpus.source):
        raise InputError(f"This model {reason}.")
    return model.task.scorer_for(corpus.source) or model.task.scorer


def check_scorable(corpus: Corpus, split: str, task: Task[Any], seen: TrainFingerprints) -> list[str]:
    """Prepare a split, and give the notes that go with its score.

    Raises:
        NotScorableError: Among other reasons, most of it was trained on or, for a test split, trained or selected on.
    """
    table = _labelled_table(corpus, split, task)
    uses: tuple[Use, ...] = ("train", "validation") if split == "test" else ("train",)
    overlaps = [
        f"the model was {_HOW_USED[use]} {count:,} of its {len(table):,} examples"
        for use in uses
        if (count := seen.matches(table, use).sum())
    ]
    if _has_leaked(table, corpus.source, seen, uses):
        raise NotScorableError(f"{split}: not scored, since {' and '.join(overlaps)}.")
    return corpus.caveats(split, table.tally) + [f"{split}: {overlap}." for overlap in overlaps]


def scorable(corpus: Corpus, split: str, task: Task[Any], seen: TrainFingerprints) -> tuple[bool, list[str]]:
    """Say whether a new run can score a split, and give the notes that go with its score or its absence.

    Args:
        corpus: The run's. Its validation split is taken to select the model.
        split: `validation` or `test`.
        task: Prepares the split.
        seen: What the model is trained on, and what any model that it starts from was trained or selected on.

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
            seen |= selected_on
        return True, check_scorable(corpus, split, task, seen)
    except NotScorableError as error:
        return False, [str(error)]


def validation_fingerprints(corpus: Corpus, task: Task[Any]) -> TrainFingerprints:
    """Remember the examples on which a model is selected, if the corpus has any."""
    with suppress(MissingSplitError):
        return TrainFingerprints.of(corpus.table("validation", task), "validation")
    return TrainFingerprints()


def _labelled_table(corpus: Corpus, split: str, task: Task[Any]) -> Table:
    if not corpus.source.labelled(corpus.origin(split)):
        raise NotScorableError(f"{split}: not scored, as its answers are not published.")
    try:
        table = corpus.table(split, task)
    except MissingSplitError as error:
        raise NotScorableError(f"{split}: not scored. {error}") from error
    if not table.tally["labelled"]:
        raise NotScorableError(f"{split}: not scored, as it has no answers.")
    return table


def _has_leaked(table: Table, source: Source, seen: TrainFingerprints, uses: Sequence[Use]) -> bool:
    """Tell whether most of a split has shaped a model. Where examples recur by chance, only the very split counts."""
    if source.repeats_itself:
        return any(seen.has_split(table, use) for use in uses)
    return bool(np.any([seen.matches(table, use) for use in uses], axis=0).mean() > 0.5)


def write_results(
    run: Run,
    corpus: Corpus,
    task: Task[Any],
    evaluations: dict[str, Evaluation],
    train: dict[str, Any] | None,
    notes: list[str],
) -> None:
    """Store predictions and scores, and mark the run finished."""
    for split, evaluation in evaluations.items():
        write_json_lines(run.predictions(split), evaluation.records())
    scores = {split: evaluation.with_slow_scores().scores for split, evaluation in evaluations.items()}
    run.write_metrics({"train": train or {"steps": 0, "seconds": 0.0, "examples_per_second": 0.0}, **scores})
    digests = {}
    for split, evaluation in evaluations.items():
        table, count = corpus.table(split, task), len(evaluation.answered)
        digests[split] = table.digest
        if count < len(table):  # Such a score is not comparable with one on the whole split.
            digests[split] += f"-{count}"
            notes = [*notes, f"{split}: only {count:,} of {len(table):,} examples, as the trainer limits its batches."]
    scorer = next(iter(evaluations.values())).scorer
    facts = {
        "title": corpus.source.title,
        "metric": scorer.names[0],
        "higher_is_better": scorer.higher_is_better,
        "notes": notes,
    }
    run.record(state="finished", scored_on=digests, **facts)
