"""Whether a reader suits its data: it is refused if it cannot give the answers."""

from collections.abc import Callable
from typing import Any

from qa_zoo.config.compose import Config, choices, option
from qa_zoo.data.cache.table import Table
from qa_zoo.data.sources.base import Source
from qa_zoo.errors import InputError
from qa_zoo.runs.model import reader_class
from qa_zoo.tasks.base import Task
from qa_zoo.tasks.span.chunks import ExtractiveTask

_FEW_EXAMPLES = 10_000


def _models(refused: Task[Any], fits: Callable[[Task[Any]], bool]) -> str:
    """Name the models that fit, beginning with those whose answers are scored as the refused one's are."""
    tasks = {name: reader_class(option("model", name)).task_type() for name in choices("model")}
    names = sorted(tasks, key=lambda name: tasks[name].scorer is not refused.scorer)
    return " or ".join(f"model={name}" for name in names if fits(tasks[name]))


def check_pair(name: str, task: Task[Any], source: Source) -> None:
    """Refuse by what the data set says of itself, before anything is read or downloaded."""
    if not task.suits(source):
        raise InputError(f"{name} {task.unsuited(source)}. Use {_models(task, lambda other: other.suits(source))}.")


def check_answers_in_reach(config: Config, task: Task[Any], train: Table) -> None:
    """Refuse by what the training examples turn out to be."""
    if 2 * len(train.trainable) < sum(1 for example in train.untrainable() if example.answers) + len(train.trainable):
        missed = next(example for example in train.untrainable() if example.answers)
        others = f", or use {_models(task, lambda other: not other.points and other.open_ended)}" if task.points else ""
        raise InputError(
            f"{config['model']['name']} can give the answer to only {len(train.trainable):,} of the {len(train):,} "
            f"training examples; not to {missed.id}, for one: {[answer.text[:80] for answer in missed.answers]}. "
            f"{task.reach}{others}."
        )
    if not len(train.trainable):
        raise InputError(f"None of the {len(train):,} training examples has an answer to learn from.")


def advice_for_few_examples(config: Config, task: Task[Any], count: int) -> str | None:
    """Name a better start than random weights, for a span reader with a small file of questions."""
    is_span_reader = isinstance(task, ExtractiveTask) and task.open_ended
    if config["data"]["name"] != "files" or not is_span_reader or count >= _FEW_EXAMPLES:
        return None
    return (
        f"{count:,} examples are few to learn to read from scratch. Run the same command with model=transformer_span, "
        "which starts from a model trained on SQuAD, or with init_from= a run of yours on data=squad."
    )
