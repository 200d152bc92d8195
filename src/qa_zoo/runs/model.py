"""A reader from its config, and the `model/` folder: all that is needed to answer questions on another machine."""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import safetensors.numpy
import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from qa_zoo import options
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.leakage import TrainFingerprints
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.pretrained import Pretrained
from qa_zoo.readers.base import Reader
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.runs import schemas
from qa_zoo.runs.files import damaged, read_mapping, replace_files, write_whole
from qa_zoo.runs.folder import DESCRIPTION, PRETRAINED, WEIGHTS, check_vacant, with_stored_pretrained, write_description
from qa_zoo.tasks.base import Task
from qa_zoo.tasks.generative.commonsense import CommonsenseTask

VOCABULARY, FINGERPRINTS, GRAPH = "vocabulary.json", "trained_on.safetensors", "graph"
_DESCRIBED = ("model", "embedding", "task", "data")  # in model.json


def reader_class(config: options.Node) -> type[Reader[Any]]:
    """Find the class that the config names."""
    return options.find_class(config["model"], Reader)  # type: ignore[type-abstract]


def build_task(config: options.Node) -> Task[Any]:
    """Make the task that the config's reader names."""
    task = options.call(reader_class(config).task_type, "task", config["task"])
    if isinstance(task, CommonsenseTask):
        task.connect(config["data"].get("conceptnet"), lambda: Corpus.from_config(config["data"]).source)
    return task


def with_stored_graph(config: options.Node, folder: Path) -> dict[str, Any]:
    """Point a config at a stored model's own copy of its graph, if it has one."""
    if not (folder / GRAPH).exists():
        return dict(config)
    return {**config, "data": config["data"] | {"conceptnet": str((folder / GRAPH).absolute())}}


def is_trainable(config: options.Node) -> bool:
    """Tell whether the config's reader has anything to learn."""
    return issubclass(reader_class(config), TrainableReader)


def build_reader(config: options.Node, vocabulary: Vocabulary) -> Reader[Any]:
    """Make an untrained reader from the groups `model`, `embedding` and `task`.

    A reader whose sizes depend on its task's options names a `task` argument, directly after any embedder.
    """
    cls, task = reader_class(config), build_task(config)
    table = options.without(config["embedding"], "name", "vocabulary_size", "path", "dimensions", "fixed_words")
    parts: list[Any] = [options.call(Embedder, "embedding", table, vocabulary)] if getattr(cls, "embeds", False) else []
    if "task" in inspect.signature(cls).parameters:
        parts.append(task)
    reader = options.call(cls, "model", options.without(config["model"], "_target_", "name"), *parts)
    reader.task = task
    groups = (*_DESCRIBED, "optimizer", "scheduler")
    reader.save_hyperparameters({group: deepcopy(config[group]) for group in groups if group in config})
    return reader


def describe(config: options.Node) -> dict[str, Any]:
    """Pick from a config, or a reader's `hparams`, what `model.json` says."""
    return {group: config[group] for group in _DESCRIBED}


def save_model(folder: Path, reader: Reader[Any]) -> None:
    """Store a reader as it stands, in a new folder."""
    if not set(_DESCRIBED) <= reader.hparams.keys():
        raise InputError("This reader has no config to be rebuilt from. Make it with qa_zoo.build.")
    check_vacant(folder)
    save_architecture(folder, reader)
    save_weights(folder, reader)


def save_architecture(folder: Path, reader: Reader[Any]) -> None:
    """Store all that is needed to rebuild a reader: its config, vocabulary, and any pretrained model or graph."""
    vocabulary = reader.indexing.vocabulary
    write_whole(folder / VOCABULARY, json.dumps({"words": vocabulary.words, "fixed": vocabulary.fixed}))
    write_whole(folder / FINGERPRINTS, safetensors.numpy.save({"hashes": reader.fingerprints.hashes}))
    if not (folder / DESCRIPTION).exists():  # Once there, these are in use.
        if isinstance(reader.task, CommonsenseTask):
            reader.task.save_graph(folder / GRAPH)
        for module in reader.modules():
            if isinstance(module, Pretrained):
                module.save(folder / PRETRAINED)
    write_description(folder, describe(reader.hparams))


def save_weights(folder: Path, reader: Reader[Any], **about: float) -> None:
    """Complete a stored model. Figures `about` the weights share their file, so that the two always agree.

    A fine-tuned transformer's weights go to `pretrained/` instead, where `from_pretrained` finds them.
    """
    for module in reader.modules():
        if isinstance(module, Pretrained) and module.trained is not None:
            replace_files(folder / PRETRAINED, module.model.save_pretrained)
    elsewhere = _fine_tuned_weights(reader)
    weights = {name: tensor.cpu().clone() for name, tensor in reader.state_dict().items() if name not in elsewhere}
    write_whole(folder / WEIGHTS, safetensors.torch.save(weights, {"about": json.dumps(about)}))


def save_wrapper(folder: Path, config: options.Node, pretrained: Path) -> None:
    """Store a reader that is a `transformers` model and nothing more, by a link to that model's folder."""
    (folder / PRETRAINED).symlink_to(pretrained, target_is_directory=True)
    write_whole(folder / VOCABULARY, json.dumps({"words": Vocabulary().words}))
    write_whole(folder / FINGERPRINTS, safetensors.numpy.save({"hashes": TrainFingerprints().hashes}))
    write_whole(folder / WEIGHTS, safetensors.torch.save({}, {"about": "{}"}))
    write_description(folder, describe(config))


def _fine_tuned_weights(reader: Reader[Any]) -> dict[str, Tensor]:
    owners = tuple(f"{name}." for name, module in reader.named_modules() if isinstance(module, Pretrained))
    return {name: tensor for name, tensor in reader.state_dict().items() if name.startswith(owners)}


def about_weights(folder: Path) -> dict[str, Any]:
    """Read the figures that were saved with the weights; none if there are no weights yet."""
    if not (folder / WEIGHTS).exists():
        return {}
    with undamaged(folder / WEIGHTS), safe_open(folder / WEIGHTS, "pt") as stored:
        return json.loads(stored.metadata()["about"])


def load_architecture(folder: Path, changes: options.Node | None = None) -> Reader[Any]:
    """Rebuild a stored reader on the CPU, without its weights, executing nothing from its files."""
    with undamaged(folder):
        description = with_stored_graph(with_stored_pretrained(folder), folder)
        adjustable = getattr(reader_class(description), "adjustable", ())
        for key, value in (changes or {}).items():
            if key not in adjustable:
                others = f"Only these can: {', '.join(adjustable)}" if adjustable else "None of its settings can"
                raise InputError(f"{key} cannot be changed in a saved {description['model']['name']}. {others}.")
            group, name = key.split(".")
            description[group][name] = value
        stored = read_mapping(folder / VOCABULARY, schemas.Words)
        reader = build_reader(description, Vocabulary(stored["words"], stored.get("fixed", ())))
    reader.fingerprints = load_fingerprints(folder)
    return reader


def load_reader(folder: Path, changes: options.Node | None = None) -> Reader[Any]:
    """Rebuild a stored reader, ready to answer, with any `changes` such as `{"model.beam": 10}`."""
    reader = load_architecture(folder, changes)
    with undamaged(folder):
        reader.load_state_dict(_fine_tuned_weights(reader) | safetensors.torch.load_file(folder / WEIGHTS))
    return reader.eval()


def load_fingerprints(folder: Path) -> TrainFingerprints:
    """Read what a stored model was trained on."""
    with undamaged(folder / FINGERPRINTS):
        return TrainFingerprints(safetensors.numpy.load_file(folder / FINGERPRINTS)["hashes"])


@contextmanager
def undamaged(path: Path) -> Iterator[None]:
    """Refuse a stored file whose contents do not have the form that the code within expects."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, OSError, RuntimeError, SafetensorError) as error:
        raise damaged(path, f"{type(error).__name__}: {error}") from error
