"""From a config to a reader and its DataModule."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import torch
from pydantic import Field

from qa_zoo import options
from qa_zoo.config.compose import Config, compose
from qa_zoo.config.overrides import parse, prepare
from qa_zoo.config.resolve import check_composed, settle_new, target_modules
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.datamodule import QaDataModule
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.layers.backend import Backend, set_backend
from qa_zoo.layers.hardware import reuse_freed_memory
from qa_zoo.readers.base import Reader
from qa_zoo.readers.optimizers import check_options
from qa_zoo.runs.model import build_reader, build_task, is_trainable, load_architecture, reader_class
from qa_zoo.terminal import console
from qa_zoo.training.further_data import mix_notes, mixed_corpora, with_auxiliaries
from qa_zoo.training.model_init import initial_reader, missing_weights
from qa_zoo.training.pairs import check_answers_in_reach, check_pair


@dataclass
class _TopLevelOptions:
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    backend: Backend
    cuda_graphs: bool
    score_test: bool


class Built(NamedTuple):
    """A reader, its data, and the notes with which its scores should be read."""

    reader: Reader[Any]
    data: QaDataModule
    notes: list[str]


def from_overrides(overrides: Sequence[str], config_dir: Path | None) -> tuple[Reader[Any], QaDataModule]:
    """Carry out `qa_zoo.build`."""
    given = parse(overrides := prepare(overrides))
    check_composed(composed := compose(overrides, config_dir))
    if composed["resume"]:
        raise InputError("resume= goes with qa_zoo.train. Your own Trainer resumes with fit(..., ckpt_path=).")
    for module in target_modules(composed):
        options.import_user_module(module)
    config = settle_new(composed, given)
    reader, data, notes = build(config, build_datamodule(config))
    for note in notes:
        console.print(note)
    return reader, data


def learns(config: Config) -> bool:
    """Tell whether a config trains its reader, or scores it as it is."""
    is_untrained = config["trainer"]["max_steps"] == 0
    if is_untrained and (config["init_from"] or not config["model"].get("pretrained")):
        raise InputError("trainer.max_steps=0 scores a pretrained model as it is. To score a run, use `evaluate`.")
    return is_trainable(config) and not is_untrained


def build_datamodule(config: Config) -> QaDataModule:
    """Check the options and the pair of model and data. No data is read yet."""
    options.call(_TopLevelOptions, "", {key: config[key] for key in _TopLevelOptions.__annotations__})
    check_options(config)
    task, corpus = build_task(config), Corpus.from_config(config["data"])
    check_pair(config["model"]["name"], task, corpus.source)
    batching = {key: config["data"][key] for key in ("batch_size", "max_tokens", "num_workers")} | {
        "seed": config["seed"]
    }
    data = options.call(QaDataModule, "data", batching, corpus, task)
    data.mix = mixed_corpora(data, config)
    return data


def build(config: Config, data: QaDataModule, stored: Path | None = None) -> Built:
    """Prepare the data, and make a reader for it.

    Args:
        config: A resolved one.
        data: From `build_datamodule`.
        stored: A resumed run's `model/`, from which the reader is rebuilt: its vectors or its parent may be long gone.
    """
    reuse_freed_memory()
    if learns(config):
        reader, data, notes = _build_for_training(config, data, stored)
    else:
        torch.manual_seed(config["seed"])
        reader, notes = build_reader(config, Vocabulary()), []
    reader.save_hyperparameters({group: dict(config[group]) for group in ("data", "optimizer", "scheduler")})
    set_backend(reader, config["backend"])
    data.task, data.indexing = reader.task, reader.indexing
    return Built(reader, data, notes + missing_weights(reader))


def _build_for_training(config: Config, data: QaDataModule, stored: Path | None) -> Built:
    data.corpus.check_held_out()
    if getattr(reader_class(config), "embeds", False) and not stored:
        build_reader(config, Vocabulary())  # A wrong size should not wait for the data to be prepared.
    data.table("validation")
    if learned := data.task.learn(data.table("train")):
        config = config | {"task": config["task"] | learned}
        data.task = build_task(config)
    train = data.table("train")
    check_answers_in_reach(config, data.task, train)

    notes = data.corpus.notes("train", train.tally)
    if unusable := len(train) - len(train.trainable):
        notes.append(
            f"train: left out {unusable:,} of {len(train):,} examples, whose answers this reader cannot give. "
            f"{data.task.reach}."
        )
    if held_out := len(train.trainable) - len(data.training_rows()):
        notes.append(f"train: held out {held_out:,} examples to tune thresholds on.")
    notes += data.task.notes(data.table("validation"))
    notes += mix_notes(data)
    data, auxiliary_notes = with_auxiliaries(data, config)

    reader: Any = load_architecture(stored) if stored else initial_reader(config, list(data.training_tables().values()))
    reader.fingerprints |= data.fingerprints()
    reader.use_cuda_graphs = config["cuda_graphs"]
    return Built(reader, data, notes + auxiliary_notes)
