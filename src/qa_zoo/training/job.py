"""One job in this process, from a settled config to a scored run."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal

import torch
from pydantic import NonNegativeInt
from pytorch_lightning.loggers import Logger

from qa_zoo import options
from qa_zoo.config.groups import Config
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.module import QaDataModule
from qa_zoo.data.vocabulary import Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.inference.model import load_model
from qa_zoo.inference.scoring import evaluate, scorable, write_results
from qa_zoo.layers.hardware import reuse_freed_memory
from qa_zoo.layers.recurrence import set_backend
from qa_zoo.optimization.recipe import Recipe
from qa_zoo.runs.folder import Run
from qa_zoo.runs.model import build_reader, build_task, is_trainable, save_model
from qa_zoo.tasks.base import Evaluation
from qa_zoo.terminal import console
from qa_zoo.training.fitting import fit
from qa_zoo.training.pairs import check_answers_in_reach, check_pair
from qa_zoo.training.settings import TrainerSettings, is_first_process
from qa_zoo.training.start import describe, starting_reader
from qa_zoo.training.tracking import Tracker

_UNTRAINED = {"steps": 0, "seconds": 0.0, "examples_per_second": 0.0}


class Job:
    """Checks the options when made, before any data is read; `run` does the work."""

    def __init__(
        self, config: Config, folder: Run, seed: NonNegativeInt, backend: Literal["tuned", "stock"], score_test: bool
    ) -> None:
        self.config, self.folder = config, folder
        self.seed, self.backend, self.score_test = seed, backend, score_test
        self.settings = options.call(TrainerSettings, "trainer", config["trainer"])
        self.device = self.settings.placement()["accelerator"]
        self.recipe = Recipe.from_config(config["optimizer"], seed=seed, **self.settings.recipe_options())
        tracker = options.find_class(config["logger"], Tracker)
        self.tracker = options.call(tracker, "logger", options.without(config["logger"], "_target_", "name"))
        self.task, self.corpus = build_task(config), Corpus.from_config(config["data"])
        check_pair(config, self.corpus.source)
        self.notes: list[str] = []

    @classmethod
    def from_config(cls, config: Config, folder: Run) -> "Job":
        """Check the options outside the groups too."""
        return options.call(cls, "", {key: config[key] for key in ("seed", "backend", "score_test")}, config, folder)

    def run(self) -> None:
        """Train, from the latest checkpoint if there is one and if there is anything to train; then score."""
        reuse_freed_memory()
        if is_trainable(self.config):
            self._train()
        elif is_first_process():
            self._score_as_it_is()

    def _train(self) -> None:
        build_reader(self.config, Vocabulary())  # A wrong size should not wait for the data to be prepared.
        data = self._prepare()
        reader, description = starting_reader(self.config, data.train)
        reader.recipe, data.indexing = self.recipe, reader.indexing
        set_backend(reader, tuned=self.backend == "tuned")
        splits = self._splits_to_score(description["trained_on"])
        if "validation" not in splits:
            raise InputError("The model would be validated on examples that it was trained on. Hold others out.")
        with self._session() as loggers:
            effort, validated = fit(reader, data, description, self.config, self.settings, self.folder, loggers)
            if is_first_process():
                self._finish(splits, effort, {"validation": validated} if validated else {})

    def _score_as_it_is(self) -> None:
        torch.manual_seed(self.seed)
        reader = build_reader(self.config, Vocabulary())
        if not (splits := self._splits_to_score([])):
            raise InputError(" ".join(self.notes))
        save_model(self.folder.model, reader, describe(self.config, []))
        with self._session():
            self._finish(splits, _UNTRAINED, {})

    def _session(self) -> AbstractContextManager[list[Logger]]:
        return self.tracker.session(self.folder, self.task.scorer) if is_first_process() else nullcontext([])

    def _prepare(self) -> QaDataModule:
        """Prepare the training and validation splits, and let the task learn from the former."""
        batching = {"batch_size": self.config["data"]["batch_size"], "seed": self.seed}
        batching["accumulate"] = self.settings.accumulate_grad_batches
        data = options.call(QaDataModule, "data", batching, self.corpus, self.task)
        digests = {"validation": data.validation.digest, "train": data.train.digest}
        if learned := self.task.learn(data.train):
            self.config = self.config | {"task": self.config["task"] | learned}
            self.task = build_task(self.config)
            data = QaDataModule(self.corpus, self.task, **batching)
        check_answers_in_reach(self.config, data.train)

        self.notes += self.corpus.caveats("train", data.train)
        if unusable := len(data.train) - len(data.train.trainable):
            self.notes.append(
                f"train: left out {unusable:,} of {len(data.train):,} examples as out of the reader's reach."
            )
        if is_first_process():
            if self.folder.checkpoint.exists() and self.folder.status().get("data", digests) != digests:
                raise InputError(f"The data has changed since {self.folder.path} began. Use init_from= to go on.")
            self.folder.record(data=digests)
            name, count = self.config["model"]["name"], len(data.train.trainable)
            console.print(f"Training {name} on {count:,} examples of {self.corpus.source.title}")
        return data

    def _splits_to_score(self, trained_on: list[str]) -> list[str]:
        """Prepare them now, so that a bad test file does not surface only after training."""
        splits = []
        for split in ("validation", "test") if self.score_test else ("validation",):
            usable, notes = scorable(self.corpus, split, self.task, trained_on)
            splits += [split] * usable
            self.notes += notes
        self.notes += ["test: not scored, as score_test is false."] * (not self.score_test)
        return splits

    def _finish(self, splits: list[str], effort: dict[str, Any], known: dict[str, Evaluation]) -> None:
        """Score the model as it was saved."""
        model = load_model(self.folder.path, self.device)
        evaluations = {split: known.get(split) or evaluate(model, self.corpus, split) for split in splits}
        write_results(self.folder, self.corpus, self.task, evaluations, effort, self.notes)
        self.tracker.report(self.folder, evaluations[splits[0]])
