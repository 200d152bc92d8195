"""Scoring a stored model on a corpus, and writing a run's results."""

from contextlib import suppress
from typing import Any

from qa_zoo.data.corpus import Corpus
from qa_zoo.data.example import SPLITS
from qa_zoo.data.leakage import NotScorableError, check_scorable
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
    if train is None:
        train = {"steps": 0, "seconds": 0.0, "examples_per_second": 0.0}
    scorer = next(iter(evaluations.values())).scorer
    facts = {"title": corpus.source.title, "metric": scorer.names[0], "higher_is_better": scorer.higher_is_better}
    empty = {"scored_on": {}, "official": [], "uncertainty": {}, "training_notes": training_notes}
    _store(run, corpus, task, evaluations, {"train": train}, facts | empty, split_notes)


def add_results(run: Run, corpus: Corpus, model: Model, split: str, evaluation: Evaluation) -> None:
    """Store a finished run's scores on one more of its own splits."""
    status, notes = run.status(), []
    for scored in dict.fromkeys([*status["scored_on"], split]):
        with suppress(NotScorableError):
            notes += check_scorable(corpus, scored, model.task, model.fingerprints)
    _store(run, corpus, model.task, {split: evaluation}, run.metrics(), status, notes)


def _store(
    run: Run,
    corpus: Corpus,
    task: Task[Any],
    evaluations: dict[str, Evaluation],
    metrics: dict[str, Any],
    status: dict[str, Any],
    split_notes: list[str],
) -> None:
    """Add some splits to the `metrics` and the `status`, and write both."""
    notes, official = [*status["training_notes"], *split_notes], set(status["official"]) - evaluations.keys()
    for split, evaluation in evaluations.items():
        write_json_lines(run.predictions(split), evaluation.records())
        evaluation = evaluation.with_slow_scores()
        metrics[split], status["uncertainty"][split] = evaluation.scores, evaluation.uncertainty()
        table, count = corpus.table(split, task), len(evaluation.answered)
        status["scored_on"][split] = table.digest
        if count < len(table):  # Such a score is not comparable with one on the whole split.
            status["scored_on"][split] += f"-{count}"
            notes.append(f"{split}: only {count:,} of {len(table):,} examples, as the trainer limits its batches.")
        elif corpus.is_official(split, table.tally):
            official.add(split)
    for split in set(SPLITS) - status["scored_on"].keys():  # These are of weights that a resumed run has replaced.
        run.predictions(split).unlink(missing_ok=True)
    run.write_metrics(metrics)
    run.record(**status | {"state": "finished", "official": sorted(official), "notes": notes})
