"""Scoring a stored model on a corpus, and writing a run's results."""

from typing import Any

from qa_zoo.data.corpus import Corpus
from qa_zoo.data.leakage import check_scorable
from qa_zoo.errors import InputError
from qa_zoo.inference.predictor import Model
from qa_zoo.inference.submissions import write_submission
from qa_zoo.metrics.base import Scorer
from qa_zoo.runs.files import write_json_lines
from qa_zoo.runs.folder import Run
from qa_zoo.tasks.base import Evaluation, Task


def evaluate(model: Model, corpus: Corpus, split: str) -> Evaluation:
    """Score every example of a split, unless it has leaked into the model."""
    scorer = scorer_of(model, corpus)
    check_scorable(corpus, split, model.task, model.fingerprints)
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


def write_results(
    run: Run,
    corpus: Corpus,
    task: Task[Any],
    evaluations: dict[str, Evaluation],
    train: dict[str, Any] | None,
    training_notes: list[str],
    split_notes: list[str],
) -> None:
    """Store predictions and scores, and mark the run finished. An ensemble inherits only the `training_notes`."""
    notes = [*training_notes, *split_notes]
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
            notes.append(f"{split}: only {count:,} of {len(table):,} examples, as the trainer limits its batches.")
    scorer = next(iter(evaluations.values())).scorer
    facts = {
        "title": corpus.source.title,
        "metric": scorer.names[0],
        "higher_is_better": scorer.higher_is_better,
        "notes": notes,
        "training_notes": training_notes,
    }
    run.record(state="finished", scored_on=digests, **facts)
