"""One job in this process, from a settled config to a scored run."""

from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any

import torch
from pydantic import Field
from pytorch_lightning.loggers import Logger

from qa_zoo import options
from qa_zoo.config.groups import Config
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.module import QaDataModule
from qa_zoo.data.seen import TrainFingerprints
from qa_zoo.data.vocabulary import Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.inference.loading import load_model
from qa_zoo.inference.scoring import evaluate, scorable, write_results
from qa_zoo.layers.backend import Backend, set_backend
from qa_zoo.layers.hardware import reuse_freed_memory
from qa_zoo.optimization.recipe import Recipe
from qa_zoo.runs.folder import Run, write_description
from qa_zoo.runs.model import build_reader, build_task, is_trainable, save_outline, save_weights, with_stored_graph
from qa_zoo.tasks.base import Evaluation
from qa_zoo.terminal import console
from qa_zoo.training.fitting import fit
from qa_zoo.training.pairs import check_answers_in_reach, check_pair
from qa_zoo.training.settings import TrainerSettings, is_first_process
from qa_zoo.training.start import describe, fresh_start, missing_weights, resumed_start
from qa_zoo.training.tasks import add_auxiliaries
from qa_zoo.training.tracking import Tracker


class Job:
    """Checks the options when made, before any data is read; `run` does the work."""

    def __init__(
        self,
        config: Config,
        folder: Run,
        seed: Annotated[int, Field(ge=0, lt=2**32)],
        backend: Backend,
        score_test: bool,
    ) -> None:
        self.config = config = with_stored_graph(config, folder.model) if folder.checkpoint.exists() else config
        self.folder = folder
        self.seed, self.backend, self.score_test = seed, backend, score_test
        self.settings = options.call(TrainerSettings, "trainer", config["trainer"])
        self.device = self.settings.placement()["accelerator"]
        self.recipe = Recipe.from_config(config["optimizer"], seed=seed, **self.settings.recipe_options())
        tracker = options.find_class(config["logger"], Tracker)
        self.tracker = options.call(tracker, "logger", options.without(config["logger"], "_target_", "name"))
        self.task, self.corpus = build_task(config), Corpus.from_config(config["data"])
        check_pair(config["model"]["name"], self.task, self.corpus.source)
        self.scorer = self.task.scorer_for(self.corpus.source) or self.task.scorer
        self.notes: list[str] = []

    @classmethod
    def from_config(cls, config: Config, folder: Run) -> "Job":
        """Check the options outside the groups too."""
        return options.call(cls, "", {key: config[key] for key in ("seed", "backend", "score_test")}, config, folder)

    def run(self) -> None:
        """Train, from the latest checkpoint if there is one and if there is anything to train; then score."""
        reuse_freed_memory()
        if self.settings.max_steps == 0 and (self.config["init_from"] or not self.config["model"].get("pretrained")):
            raise InputError("trainer.max_steps=0 scores a pretrained model as it is. To score a run, use `evaluate`.")
        if is_trainable(self.config) and self.settings.max_steps != 0:
            self._train()
        elif is_first_process():
            self._score_as_it_is()

    def _train(self) -> None:
        resuming = self.folder.checkpoint.exists()
        if not resuming:
            build_reader(self.config, Vocabulary())  # A wrong size should not wait for the data to be prepared.
        data = self._prepare()
        tables = (data.train, *data.auxiliaries.values())
        start = resumed_start(self.config, self.folder.model) if resuming else fresh_start(self.config, *tables)
        start = start._replace(seen=start.seen | TrainFingerprints.of(data.validation, "validation"))
        reader = start.reader
        reader.recipe, reader.scorer, data.indexing = self.recipe, self.scorer, reader.indexing
        set_backend(reader, self.backend)
        self.notes += missing_weights(reader)
        if "validation" not in (splits := self._splits_to_score(start.seen)):
            raise InputError(" ".join(note for note in self.notes if note.startswith("validation: not scored")))
        if is_first_process() and resuming:
            write_description(self.folder.model, start.description)  # Only its data's paths can have changed.
        elif is_first_process():
            save_outline(self.folder.model, *start)
        with self._session() as loggers:
            effort, validated = fit(reader, data, self.config, self.settings, self.folder, loggers)
            if effort["steps"] <= reader.last_phase > 0:
                self.notes.append(f"train: ended before its last phase, which begins after step {reader.last_phase:,}.")
            if is_first_process():
                self._finish(splits, effort, {"validation": validated} if validated else {})

    def _score_as_it_is(self) -> None:
        torch.manual_seed(self.seed)
        reader = build_reader(self.config, Vocabulary())
        self.notes += missing_weights(reader)
        if not (splits := self._splits_to_score(TrainFingerprints())):
            raise InputError(" ".join(self.notes))
        save_outline(self.folder.model, reader, describe(self.config), TrainFingerprints())
        save_weights(self.folder.model, reader)
        with self._session():
            self._finish(splits, None, {})

    def _session(self) -> AbstractContextManager[list[Logger]]:
        return self.tracker.session(self.folder, self.scorer) if is_first_process() else nullcontext([])

    def _prepare(self) -> QaDataModule:
        """Prepare the training and validation splits, and let the task learn from the former."""
        batching = {"batch_size": self.config["data"]["batch_size"], "seed": self.seed}
        batching["accumulate"] = self.settings.accumulate_grad_batches
        data = options.call(QaDataModule, "data", batching, self.corpus, self.task)
        digests = {"validation": data.validation.digest, "train": data.train.digest}
        if learned := self.task.learn(data.train):
            self.config = self.config | {"task": self.config["task"] | learned}
            self.task = data.task = build_task(self.config)
        check_answers_in_reach(self.config, self.task, data.train)

        self.notes += self.corpus.caveats("train", data.train.tally)
        if unusable := len(data.train) - len(data.train.trainable):
            self.notes.append(
                f"train: left out {unusable:,} of {len(data.train):,} examples as out of the reader's reach."
            )
        if held_out := len(data.train.trainable) - len(data.training_rows):
            self.notes.append(f"train: held out {held_out:,} examples to tune thresholds on.")
        self.notes += self.task.notes(data.validation)
        self.notes += add_auxiliaries(data, self.config)
        digests |= {f"auxiliary {skill}": table.digest for skill, table in data.auxiliaries.items()}
        if is_first_process():
            if self.folder.model.exists() and self.folder.status().get("data", digests) != digests:
                raise InputError(f"The data has changed since {self.folder.path} began. Use init_from= to go on.")
            self.folder.record(data=digests)
            name, count = self.config["model"]["name"], len(data.training_rows)
            console.print(f"Training {name} on {count:,} examples of {self.corpus.source.title}")
        return data

    def _splits_to_score(self, seen: TrainFingerprints) -> list[str]:
        """Prepare them now, so that a bad test file does not surface only after training."""
        splits = []
        for split in ("validation", "test") if self.score_test else ("validation",):
            usable, notes = scorable(self.corpus, split, self.task, seen)
            splits += [split] * usable
            self.notes += notes
        self.notes += ["test: not scored, as score_test is false."] * (not self.score_test)
        return splits

    def _finish(self, splits: list[str], effort: dict[str, Any] | None, known: dict[str, Evaluation]) -> None:
        """Score the model as it was saved."""
        model = load_model(self.folder.path, self.device, self.backend)
        evaluations = {split: known.get(split) or evaluate(model, self.corpus, split) for split in splits}
        write_results(self.folder, self.corpus, self.task, evaluations, effort, self.notes)
        self.tracker.report(self.folder, model, evaluations[splits[0]])
