"""Scoring a stored model on a corpus, and writing a run's results."""

from typing import Any

from qa_zoo.data.corpus import Corpus
from qa_zoo.data.seen import Seen
from qa_zoo.errors import InputError, MissingSplitError
from qa_zoo.inference.model import Model
from qa_zoo.metrics.base import Scorer
from qa_zoo.runs.files import write_json_lines
from qa_zoo.runs.folder import Run
from qa_zoo.tasks.base import Evaluation, Task, distinct_ids


def evaluate(model: Model, corpus: Corpus, split: str) -> Evaluation:
    """Score every example of a split, unless the model was trained on it."""
    scorer = scorer_of(model, corpus)
    usable, notes = scorable(corpus, split, model.task, model.seen)
    if not usable:
        raise InputError(notes[0])
    return Evaluation.of(model.read(lambda task: corpus.table(split, task)), scorer)


def submission(model: Model, corpus: Corpus, split: str) -> str:
    """Answer a split whose answers are not published, in the format of the benchmark's own scorer."""
    _, predictions, examples = zip(*model.read(lambda task: corpus.table(split, task)), strict=True)
    distinct_ids(examples)
    return scorer_of(model, corpus)().write_official(predictions, examples)


def scorer_of(model: Model, corpus: Corpus) -> type[Scorer]:
    """Choose the protocol for a model on a corpus, or refuse the pair."""
    if reason := model.task.unsuited(corpus.source):
        raise InputError(f"This model {reason}.")
    return model.task.scorer_for(corpus.source) or model.task.scorer


def scorable(corpus: Corpus, split: str, task: Task[Any], seen: Seen) -> tuple[bool, list[str]]:
    """Prepare a split. Say whether it can be scored, and give the notes that go with its score or its absence."""
    if not corpus.source.labelled(corpus.origin(split)):
        return False, [f"{split}: not scored, as its answers are not published."]
    try:
        table = corpus.table(split, task)
    except MissingSplitError as error:
        return False, [f"{split}: not scored. {error}"]
    if not table.tally["labelled"]:
        return False, [f"{split}: not scored, as it has no answers."]
    known = seen.count(table)
    overlap = f"the model was trained on {known:,} of its {len(table):,} examples."
    if seen.is_split(table) or (2 * known > len(table) and not corpus.source.repeats_itself):
        return False, [f"{split}: not scored, since {overlap}"]
    return True, corpus.caveats(split, table.tally) + [f"{split}: {overlap}"] * (known > 0)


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
    digests = {split: corpus.table(split, task).digest for split in evaluations}
    scorer = next(iter(evaluations.values())).scorer
    facts = {
        "title": corpus.source.title,
        "metric": scorer.names[0],
        "higher_is_better": scorer.higher_is_better,
        "notes": notes,
    }
    run.record(state="finished", scored_on=digests, **facts)
