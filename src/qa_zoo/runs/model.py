"""A reader from its config, and the `model/` folder: all that is needed to answer questions on another machine."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open

from qa_zoo import options
from qa_zoo.data.vocabulary import Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.pretrained import Pretrained
from qa_zoo.readers.base import Reader
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.runs.folder import (
    DESCRIPTION,
    FORMAT,
    PRETRAINED,
    read_mapping,
    with_stored_pretrained,
    write_json,
    write_whole,
)
from qa_zoo.tasks.base import Task

VOCABULARY, WEIGHTS = "vocabulary.json", "weights.safetensors"


def _reader_class(config: options.Node) -> type[Reader[Any]]:
    return options.find_class(config["model"], Reader)  # type: ignore[type-abstract]


def build_task(config: options.Node) -> Task[Any]:
    """Make the task that the config's reader names."""
    return options.call(_reader_class(config).task_type, "task", config["task"])


def is_trainable(config: options.Node) -> bool:
    """Tell whether the config's reader has anything to learn."""
    return issubclass(_reader_class(config), TrainableReader)


def build_reader(config: options.Node, vocabulary: Vocabulary) -> Reader[Any]:
    """Make an untrained reader from the groups `model`, `embedding` and `task`."""
    table = options.without(config["embedding"], "name", "vocabulary_size", "path", "dimensions")
    embedders = [options.call(Embedder, "embedding", table, vocabulary)] if is_trainable(config) else []
    settings = options.without(config["model"], "_target_", "name")
    reader = options.call(_reader_class(config), "model", settings, *embedders)
    reader.task = build_task(config)
    return reader


def save_model(folder: Path, reader: Reader[Any], description: options.Node, **about_weights: float) -> None:
    """Store a reader. The weights come last, so a folder that has them is complete.

    Args:
        folder: Where.
        reader: With the weights to keep.
        description: The groups that `build_reader` needs, and anything else worth knowing.
        about_weights: Figures that must never be out of step with the weights, and so share their file.
    """
    write_json(folder / DESCRIPTION, {"format": FORMAT, **description})
    write_whole(folder / VOCABULARY, json.dumps({"words": reader.indexing.vocabulary.words}))
    if not (folder / WEIGHTS).exists():  # A frozen model never changes.
        for module in reader.modules():
            if isinstance(module, Pretrained):
                module.save(folder / PRETRAINED)
    weights = {name: tensor.detach().cpu().clone() for name, tensor in reader.state_dict().items()}
    write_whole(folder / WEIGHTS, safetensors.torch.save(weights, {"about": json.dumps(about_weights)}))


def about_weights(folder: Path) -> dict[str, Any]:
    """Read the figures that were saved with the weights; none if there are no weights yet."""
    if not (folder / WEIGHTS).exists():
        return {}
    with safe_open(folder / WEIGHTS, "pt") as stored:
        return json.loads(stored.metadata()["about"])


def load_reader(folder: Path) -> Reader[Any]:
    """Rebuild a stored reader on the CPU, executing nothing from its files."""
    try:
        words = read_mapping(folder / VOCABULARY)["words"]
        reader = build_reader(with_stored_pretrained(folder), Vocabulary(words))
        reader.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
    except (AttributeError, KeyError, TypeError, OSError, RuntimeError, SafetensorError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"The model in {folder} is damaged ({type(error).__name__}: {reason}).") from error
    return reader.eval()
