"""Refusing a reader on data whose answers it cannot give."""

from collections.abc import Callable

from qa_zoo.config.groups import Config, choices, option
from qa_zoo.data.sources.base import Source
from qa_zoo.data.table import Table
from qa_zoo.errors import InputError
from qa_zoo.runs.model import build_task
from qa_zoo.tasks.base import Task


def _models(fits: Callable[[Task[object]], bool]) -> str:
    tasks = {name: build_task({"task": {}} | option("model", name)) for name in choices("model")}
    return " or ".join(f"model={name}" for name, task in tasks.items() if fits(task))


def check_pair(config: Config, source: Source) -> None:
    """Refuse by what the data set says of itself, before anything is read or downloaded."""
    if not build_task(config).suits(source):
        raise InputError(
            f"{config['model']['name']} answers by pointing into the passage, and the answers of {source.title} are "
            f"not there. Use {_models(lambda task: task.suits(source))}."
        )


def check_answers_in_reach(config: Config, train: Table) -> None:
    """Refuse by what the training examples turn out to be."""
    if 2 * len(train.trainable) < len(train):
        missed = next(train.untrainable())
        others = f", or use {_models(lambda task: not task.points)}" if build_task(config).points else ""
        raise InputError(
            f"{config['model']['name']} can give the answer to only {len(train.trainable):,} of the {len(train):,} "
            f"training examples; not to {missed.id}, for one: {[answer.text for answer in missed.answers]}. "
            f"Its answers are words of the passage, or candidates. Give the questions candidates{others}."
        )
