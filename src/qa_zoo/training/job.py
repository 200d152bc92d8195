"""One training job in this process, from a settled config to a scored run."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, Literal

from pydantic import NonNegativeInt
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from qa_zoo import options
from qa_zoo.config.groups import Config
from qa_zoo.config.settling import PATHS, flatten
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.module import QaDataModule
from qa_zoo.errors import InputError
from qa_zoo.inference.model import load_model
from qa_zoo.inference.scoring import evaluate, test_table, write_results
from qa_zoo.layers.hardware import reuse_freed_memory
from qa_zoo.layers.recurrence import set_backend
from qa_zoo.optimization.recipe import Recipe
from qa_zoo.runs.folder import Run
from qa_zoo.runs.model import build_reader, build_task
from qa_zoo.tasks.base import Evaluation
from qa_zoo.terminal import console
from qa_zoo.training.callbacks.best import KeepBest
from qa_zoo.training.callbacks.latest import KeepLatest, SafeCheckpointIO
from qa_zoo.training.callbacks.meter import Meter
from qa_zoo.training.callbacks.progress import ShowProgress
from qa_zoo.training.settings import TrainerSettings, is_first_process
from qa_zoo.training.start import starting_reader
from qa_zoo.training.tracking import Tracker


class Job:
    """Checks every option when made, before any data is read; `run` does the work."""

    def __init__(
        self, config: Config, folder: Run, seed: NonNegativeInt, backend: Literal["tuned", "stock"], score_test: bool
    ) -> None:
        self.config, self.folder, self.backend, self.score_test = config, folder, backend, score_test
        self.settings = options.call(TrainerSettings, "trainer", config["trainer"])
        self.placement = self.settings.placement()
        self.recipe = Recipe.from_config(config["optimizer"], seed=seed, **self.settings.recipe_options())
        tracker = options.find_class(config["logger"], Tracker)
        self.tracker = options.call(tracker, "logger", options.without(config["logger"], "_target_", "name"))
        self.task, self.corpus = build_task(config), Corpus.from_config(config["data"])
        batching = {"batch_size": config["data"]["batch_size"], "seed": seed}
        batching["accumulate"] = self.settings.accumulate_grad_batches
        self.data = options.call(QaDataModule, "data", batching, self.corpus, self.task)
        build_reader(config, self.data.vocabulary)

    @classmethod
    def from_config(cls, config: Config, folder: Run) -> "Job":
        """Check the options outside the groups too."""
        return options.call(cls, "", {key: config[key] for key in ("seed", "backend", "score_test")}, config, folder)

    def run(self) -> None:
        """Prepare the data, train from the latest checkpoint if there is one, and score the best weights."""
        reuse_freed_memory()
        first = is_first_process()
        notes = self._prepare_data()
        reader, description = starting_reader(self.config, self.data.train)
        reader.recipe, self.data.vocabulary = self.recipe, reader.embedder.vocabulary
        set_backend(reader, tuned=self.backend == "tuned")
        test, test_notes = None, ["test: not scored, as score_test is false."]
        if self.score_test:
            test, test_notes = test_table(self.corpus, self.task, description["trained_on"])

        with (
            _quiet_lightning(),
            self.tracker.session(self.folder, self.task.scorer) if first else nullcontext([]) as loggers,
        ):
            trainer, meter, best = self._assemble(description, loggers)
            checkpoint = self.folder.checkpoint if self.folder.checkpoint.exists() else None
            trainer.fit(reader, self.data, ckpt_path=checkpoint, weights_only=True)
            if not best.best:  # Resumed from before the first validation, with no budget left.
                trainer.validate(reader, self.data, verbose=False)
            if not first:
                return
            if reader.evaluation is None:
                console.print(
                    f"The run has no budget left after {trainer.global_step} steps and {meter.seconds:.0f} s. To train "
                    "on, raise or set to null trainer.max_steps, max_epochs, max_time or patience."
                )
            model = load_model(self.folder.path, str(trainer.strategy.root_device))
            evaluations: dict[str, Evaluation] = {
                "validation": best.evaluation or evaluate(model, self.corpus, "validation")
            }
            if test is not None:
                evaluations["test"] = evaluate(model, self.corpus, "test")
            write_results(self.folder, self.corpus, self.task, evaluations, meter.summary(trainer), notes + test_notes)
            self.tracker.report(self.folder, evaluations["validation"])

    def _prepare_data(self) -> list[str]:
        """Prepare the splits that training uses, and give the notes that must go with any score."""
        tables = {"validation": self.data.validation, "train": self.data.train}
        train, digests = tables["train"], {split: table.digest for split, table in tables.items()}
        if digests["train"] == digests["validation"]:
            raise InputError("The training and validation examples are the same. Hold some out for validation.")
        if is_first_process():
            if self.folder.checkpoint.exists() and self.folder.status().get("data", digests) != digests:
                raise InputError(f"The data has changed since {self.folder.path} began. Use init_from= to go on.")
            self.folder.record(data=digests)
            counted = ", ".join(f"{count:,} {what}" for what, count in train.tally.items())
            console.print(f"Training {self.config['model']['name']} on {self.corpus.source.title}: {counted}")
        notes = [note for split in ("train", "validation") for note in self.corpus.caveats(split, tables[split])]
        if unusable := len(train) - len(train.trainable):
            notes.append(f"train: {unusable:,} of {len(train):,} examples left out, as this reader cannot answer them.")
        return notes

    def _assemble(self, description: dict[str, Any], loggers: list[Logger]) -> tuple[Trainer, Meter, KeepBest]:
        settings, per_epoch = self.settings, len(self.data.sampler())
        interval = settings.steps_between_validations(per_epoch)
        meter = Meter(settings.seconds, settings.log_every_n_steps)
        best = KeepBest(self.folder.model, description, interval * (settings.patience or float("inf")))
        latest = KeepLatest(self.folder, meter, 60 * settings.checkpoint_minutes, per_epoch)
        trainer = Trainer(
            **self.placement,
            max_epochs=-1,
            max_steps=settings.steps(per_epoch),
            val_check_interval=interval,
            check_val_every_n_epoch=None,
            num_sanity_val_steps=0,
            callbacks=[_SameJob(self.config), meter, best, latest, ShowProgress(meter, per_epoch)],
            plugins=[SafeCheckpointIO()],
            logger=loggers or False,
            default_root_dir=self.folder.path,
            use_distributed_sampler=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            enable_progress_bar=False,
            enable_autolog_hparams=False,
        )
        return trainer, meter, best


class _SameJob(Callback):
    """Refuses ranks that were started with different settings, or that do not all find the same checkpoint."""

    def __init__(self, config: Config) -> None:
        self.settings = json.dumps({key: value for key, value in flatten(config) if key not in ("run_dir", *PATHS)})

    def setup(self, trainer: Trainer, reader: Any, stage: str) -> None:
        mine = (self.settings, trainer.datamodule.train.digest)  # type: ignore[attr-defined]
        self._require(trainer, mine, "The ranks have different settings or data. Start each with the same command.")

    def on_train_start(self, trainer: Trainer, reader: Any) -> None:
        self._require(trainer, trainer.global_step, "The ranks do not all see the checkpoint. Share the run folder.")

    @staticmethod
    def _require(trainer: Trainer, mine: object, message: str) -> None:
        if not trainer.strategy.reduce_boolean_decision(trainer.strategy.broadcast(mine) == mine, all=True):
            raise InputError(message)


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Hold back Lightning's announcements, and its advice on things that we do on purpose."""
    loggers = {logger: logger.level for logger in map(logging.getLogger, ("pytorch_lightning", "lightning_fabric"))}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", "GPU available but not used")
        warnings.filterwarnings("ignore", r".*LeafSpec.* is deprecated")
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        try:
            yield
        finally:
            for logger, level in loggers.items():
                logger.setLevel(level)
