"""One job in this process, from a resolved config to a scored run."""

from collections.abc import Sequence
from typing import Any

from pytorch_lightning import Callback, Trainer

from qa_zoo import options
from qa_zoo.cluster import is_first_process
from qa_zoo.config.compose import Config
from qa_zoo.data.datamodule import QaDataModule
from qa_zoo.data.leakage import scorable
from qa_zoo.errors import InputError
from qa_zoo.inference.evaluate import evaluate, write_results
from qa_zoo.inference.loading import load_model
from qa_zoo.layers.backend import set_backend
from qa_zoo.readers.base import Reader
from qa_zoo.runs.checkpoints import SafeCheckpointIO
from qa_zoo.runs.folder import Run
from qa_zoo.runs.model import load_reader, save_architecture, save_weights, with_stored_graph
from qa_zoo.tasks.base import Evaluation
from qa_zoo.terminal import console
from qa_zoo.training import loggers
from qa_zoo.training.build import build, build_datamodule, learns
from qa_zoo.training.model_init import missing_weights
from qa_zoo.training.pairs import advice_for_few_examples
from qa_zoo.training.trainer import build_trainer, quiet_lightning


@quiet_lightning()
def train(config: Config, run: Run, modules: Sequence[str]) -> None:
    """Build the data, the Trainer and the reader; fit, from the run's checkpoint if it has one; and test.

    Only the `modules`, which the user named, are imported for the sake of the config's `_target_`s.
    """
    for module in modules:
        options.import_user_module(module)
    is_resumed = run.checkpoint.exists()
    if is_resumed:
        config = with_stored_graph(config, run.model)
    data = build_datamodule(config)
    scorer = data.task.scorer_for(data.corpus.source) or data.task.scorer
    trainer, best, monitor, timer = build_trainer(config, run, scorer)
    reader, data, notes = build(config, data, run.model if is_resumed else None)
    splits, split_notes = _splits_to_score(config, reader, data, trainer)
    if is_first_process():
        _record_data(run, data, ["validation", *splits] if learns(config) else splits, learns(config))
        if not is_resumed:
            save_architecture(run.model, reader)

    with loggers.opened(trainer.loggers, run, scorer):
        if learns(config):
            if _starts_from_weights(config, reader) and not best.best:
                _validate(trainer, reader, data)
            _fit(trainer, reader, data, run, config)
        if is_resumed and trainer.is_global_zero:  # Not before: a checkpoint that is refused must change nothing.
            save_architecture(run.model, reader)
        if "validation" in splits and not best.best:
            _validate(trainer, reader, data)
        elif not best.best and trainer.is_global_zero:
            save_weights(run.model, reader)
        effort = {"steps": trainer.global_step, "seconds": round(timer.time_elapsed(), 2)}
        if 0 < effort["steps"] <= best.min_step:
            notes.append(f"train: ended before its last phase, which begins after step {best.min_step:,}.")
        elif effort["steps"] and best.best["step"] == 0:
            notes.append("train: no step validated as well as the weights that it started from, so those are kept.")

        test = _test(trainer, run, data, config, split_notes) if "test" in splits else None
        if trainer.is_global_zero:
            evaluations = {"test": test} if test else {}
            if "validation" in splits:  # Its best validation may have been before a resumption.
                validation = best.evaluation or _validate_stored(trainer, run, data, config)
                evaluations = {"validation": validation} | evaluations
            effort["examples_per_second"] = monitor.examples_per_second
            write_results(run, data.corpus, data.task, evaluations, effort, notes, split_notes)
            loggers.log_results(trainer.loggers, run, evaluations[splits[0]])


def _splits_to_score(
    config: Config, reader: Reader[Any], data: QaDataModule, trainer: Trainer
) -> tuple[list[str], list[str]]:
    """Prepare them now, so that a bad test file does not surface only after training, and give their notes."""
    splits, notes, refusals = [], [], []
    wants_test = config["score_test"] and trainer.limit_test_batches
    for split in ("validation", "test") if wants_test else ("validation",):
        is_usable, own_notes = scorable(data.corpus, split, data.task, reader.fingerprints)
        notes += own_notes
        if is_usable:
            splits.append(split)
        else:
            refusals += own_notes
    if not splits or (learns(config) and "validation" not in splits):
        raise InputError(" ".join(refusals))
    if not wants_test:
        notes.append("test: not scored, as score_test is false or trainer.limit_test_batches is 0.")
    return splits, notes


def _record_data(run: Run, data: QaDataModule, splits: list[str], is_trained: bool) -> None:
    """Note each split's digest in the run's status, or refuse to resume on other data."""
    tables = {split: data.table(split) for split in splits} | (data.training_tables() if is_trained else {})
    digests, status = {name: table.digest for name, table in tables.items()}, run.status()
    earlier = status.get("scored_on", {}) | status.get("data", {}) if run.model.exists() else {}
    if "test" not in splits:  # `evaluate --save` may have scored it.
        earlier.pop("test", None)
    if changed := [name for name, digest in earlier.items() if digests.get(name) != digest]:
        raise InputError(f"The {changed[0]} data has changed since {run.path} began. Use init_from= to go on.")
    run.record(data=digests)


def _starts_from_weights(config: Config, reader: Reader[Any]) -> bool:
    """Tell whether the reader can answer before its first step. If so, it competes with what training makes of it."""
    is_pretrained = config["model"].get("pretrained") and not missing_weights(reader)
    return bool(config["init_from"] or any(config.get("warm_start", {}).values()) or is_pretrained)


def _fit(trainer: Trainer, reader: Any, data: QaDataModule, run: Run, config: Config) -> None:
    checkpoint = run.checkpoint.absolute() if run.checkpoint.exists() else None
    if is_first_process():
        name, count = config["model"]["name"], len(data.training_rows())
        console.print(f"Training {name} on {count:,} examples of {data.corpus.source.title}")
        if not _starts_from_weights(config, reader) and (advice := advice_for_few_examples(config, data.task, count)):
            console.print(advice)
        if inexact := _beyond_checkpoints(trainer, config):
            console.print(f"Resuming this run may not be exact: a checkpoint does not hold {' or '.join(inexact)}.")
    trainer.strategy.checkpoint_io = SafeCheckpointIO(reader)
    try:
        trainer.fit(reader, data, ckpt_path=checkpoint, weights_only=True)
    finally:
        reader.release_graphs()
    if checkpoint and reader.evaluation is None and trainer.enable_validation and trainer.is_global_zero:
        console.print(
            f"The run has no budget left after {trainer.global_step} steps. To train on, "
            "raise trainer.max_steps, max_epochs, max_time or patience, or set them to null."
        )


def _beyond_checkpoints(trainer: Any, config: Config) -> list[str]:
    """Name what may affect training and has no `state_dict`."""
    classes = (type(callback) for callback in trainer.callbacks if type(callback).state_dict is Callback.state_dict)
    found = [f"any state of {c.__name__}" for c in classes if not c.__module__.startswith(("qa_zoo.", "pytorch_light"))]
    if isinstance(config["trainer"]["val_check_interval"], str):
        found.append("the clock of trainer.val_check_interval")
    return found


def _validate(trainer: Trainer, reader: Reader[Any], data: QaDataModule) -> None:
    """Validate outside `fit`, even if the Trainer was told not to within it."""
    limit, trainer.limit_val_batches = trainer.limit_val_batches, trainer.limit_val_batches or 1.0
    trainer.validate(reader, data, verbose=False)
    trainer.limit_val_batches = limit


def _validate_stored(trainer: Trainer, run: Run, data: QaDataModule, config: Config) -> Evaluation:
    return evaluate(
        load_model(run.path, str(trainer.strategy.root_device), config["backend"]), data.corpus, "validation"
    )


def _test(trainer: Trainer, run: Run, data: QaDataModule, config: Config, notes: list[str]) -> Evaluation | None:
    """Test the model as it was saved, and add to the `notes` what it had to cut short."""
    folder = trainer.strategy.broadcast(run.model.absolute())  # Other ranks wait here, and may not know its name.
    set_backend(reader := load_reader(folder), config["backend"])
    trainer.test(reader, data, verbose=False)
    notes += [f"test: {count:,} {label}." for label, count in reader.tally.items()]
    return reader.evaluation
