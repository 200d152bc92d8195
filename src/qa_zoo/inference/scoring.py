"""Scoring a stored model on a corpus, and writing a run's results."""

from typing import Any

from qa_zoo.data.corpus import Corpus
from qa_zoo.errors import InputError, MissingSplitError
from qa_zoo.inference.model import Model
from qa_zoo.runs.folder import Run, write_json_lines
from qa_zoo.tasks.base import Evaluation, Task


def evaluate(model: Model, corpus: Corpus, split: str) -> Evaluation:
    """Score every example of a split, unless the model was trained on it."""
    if not model.task.suits(corpus.source):
        raise InputError(f"This model points into the passage, where the answers of {corpus.source.title} are not.")
    if corpus.table(split, model.task).digest in model.description["trained_on"]:
        raise InputError(f"The model was trained on this {split} split, so a score would mislead. Choose another.")
    return model.task.evaluate(model.read(lambda task: corpus.table(split, task)))


def scorable(corpus: Corpus, split: str, task: Task[Any], trained_on: list[str]) -> tuple[bool, list[str]]:
    """Prepare a split. Say whether it can be scored, and give the notes that go with its score or its absence."""
    try:
        table = corpus.table(split, task)
    except MissingSplitError as error:
        return False, [f"{split}: not scored. {error}"]
    if table.digest in trained_on:
        return False, [f"{split}: not scored, since the model was trained on it."]
    return True, corpus.caveats(split, table)


def write_results(
    run: Run,
    corpus: Corpus,
    task: Task[Any],
    evaluations: dict[str, Evaluation],
    train: dict[str, Any],
    notes: list[str],
) -> None:
    """Store predictions and scores, and mark the run finished."""
    for split, evaluation in evaluations.items():
        write_json_lines(run.predictions(split), evaluation.records())
    scores = {split: evaluation.scores for split, evaluation in evaluations.items()}
    run.write_metrics({"train": train, **scores})
    digests = {split: corpus.table(split, task).digest for split in evaluations}
    facts = {
        "title": corpus.source.title,
        "metric": task.scorer.names[0],
        "higher_is_better": task.scorer.higher_is_better,
        "notes": notes,
    }
    run.record(state="finished", scored_on=digests, **facts)
