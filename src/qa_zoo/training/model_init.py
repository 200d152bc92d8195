"""The reader as it stands before the first step."""

from functools import reduce
from itertools import chain, zip_longest
from operator import or_
from pathlib import Path
from typing import Any, NamedTuple, cast

import torch
from pydantic import NonNegativeInt, PositiveInt

from qa_zoo import options
from qa_zoo.config.compose import Config
from qa_zoo.data.leakage import TrainFingerprints
from qa_zoo.data.cache.table import Table
from qa_zoo.data.text.vectors import Vectors, locate_glove, read_vectors
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.layers.embedding import Embedder, FixedVectors
from qa_zoo.layers.pretrained import Pretrained
from qa_zoo.layers.transfer import ShapeMismatchError, transfer_weights
from qa_zoo.readers.base import Reader
from qa_zoo.readers.fine_tuning import adapted_to_parents, init_new_outputs
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.runs.folder import find_model, read_description
from qa_zoo.runs.model import build_reader, load_outline, load_reader, load_seen, reader_class
from qa_zoo.training.multitask import warm_start

_DESCRIBED = ("model", "embedding", "task", "data")


class Start(NamedTuple):
    """A reader, what `model.json` says of it, and what it is trained on."""

    reader: TrainableReader[Any]
    description: dict[str, Any]
    seen: TrainFingerprints


def describe(config: Config) -> dict[str, Any]:
    """Pick what `model.json` says of a reader."""
    return {group: config[group] for group in _DESCRIBED}


def resumed_start(config: Config, folder: Path) -> Start:
    """Rebuild a run's reader from its own folder: its word vectors' file or its parent run may be long gone."""
    description = read_description(folder) | {"data": config["data"]}
    return Start(cast(TrainableReader[Any], load_outline(folder)), description, load_seen(folder))


def fresh_start(config: Config, *train: Table) -> Start:
    """Build the reader for each task's training split, from word vectors or other runs if the config says so."""
    description, embedding, seen = describe(config), config["embedding"], reduce(or_, map(TrainFingerprints.of, train))
    size = {"vocabulary_size": embedding["vocabulary_size"]}
    vocabulary = fresh = options.call(_vocabulary, "embedding", size, train)
    parent, parent_embedding = None, {}
    if config["init_from"]:
        folder = find_model(Path(config["init_from"]))
        parent, parent_embedding = load_reader(folder), read_description(folder)["embedding"]
        vocabulary, seen = parent.indexing.vocabulary.extended(fresh.words), seen | load_seen(folder)
    warm = [load_outline(find_model(Path(run))) for run in config.get("warm_start", {}).values() if run]
    description["model"], vocabulary = adapted_to_parents(config["model"], vocabulary, fresh, train[0], parent, warm)

    starting: Vectors = {}
    fixed: Vectors = {}
    if "dimensions" in embedding and getattr(reader_class(config), "embeds", False):
        source = {key: embedding[key] for key in ("path", "dimensions", "fixed_words") if key in embedding}
        if "fixed_words" not in source:
            starting = options.call(_vectors, "embedding", source, vocabulary.words)
            description["embedding"] = embedding | {"width": max(_width(starting), embedding["width"])}
        elif not source.items() <= parent_embedding.items():
            fixed = options.call(_vectors, "embedding", source, [])
            description["embedding"] = embedding | {"fixed": _width(fixed)}
            vocabulary = Vocabulary(vocabulary.words, list(dict.fromkeys([*vocabulary.fixed, *fixed])))
    torch.manual_seed(config["seed"])
    reader = cast(TrainableReader[Any], build_reader(description, vocabulary))
    for module in reader.modules():
        if starting and isinstance(module, Embedder):
            module.load_vectors(starting)
        if fixed and isinstance(module, FixedVectors):
            module.load(fixed)
    if parent is not None:
        try:
            transfer_weights(reader, parent, vocabulary, parent.indexing.vocabulary)
        except ShapeMismatchError as key:
            message = f"The weights of {config['init_from']} do not fit these settings, at {key}."
            raise InputError(f"{message} Keep its model's sizes.") from key
    seen |= warm_start(reader, config)
    init_new_outputs(reader, train)
    return Start(reader, description, seen)


def missing_weights(reader: Reader[Any]) -> list[str]:
    """Give a note on each pretrained model whose files lack some of the weights that the reader uses."""
    return [
        f"model: {len(module.missing)} of the pretrained weights, such as {module.missing[0]}, began at random."
        for module in reader.modules()
        if isinstance(module, Pretrained) and module.missing
    ]


def _vocabulary(train: tuple[Table, ...], vocabulary_size: NonNegativeInt) -> Vocabulary:
    """Take each table's commonest word, then each one's second commonest, and so on."""
    in_turn = chain.from_iterable(zip_longest(*(table.ranked_words() for table in train)))
    return Vocabulary().extended([word for word in dict.fromkeys(in_turn) if word is not None], vocabulary_size)


def _vectors(words: list[str], path: str | None, dimensions: PositiveInt, fixed_words: PositiveInt = 0) -> Vectors:
    return read_vectors(locate_glove(path), dimensions, words, fixed_words)


def _width(vectors: Vectors) -> int:
    return len(next(iter(vectors.values())))
