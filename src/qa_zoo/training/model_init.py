"""The reader as it stands before the first step."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import torch
from pydantic import NonNegativeInt, PositiveInt

from qa_zoo import options
from qa_zoo.config.compose import Config
from qa_zoo.data.cache.table import Table
from qa_zoo.data.text.vectors import Vectors, locate_glove, read_vectors
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.layers.embedding import Embedder, FixedVectors
from qa_zoo.layers.pretrained import Pretrained
from qa_zoo.layers.transfer import ShapeMismatchError, transfer_weights
from qa_zoo.readers.base import Reader
from qa_zoo.readers.fine_tuning import adapted_to_parents, init_new_outputs
from qa_zoo.runs.folder import find_model
from qa_zoo.runs.model import build_reader, describe, load_reader, reader_class


def initial_reader(config: Config, train: Sequence[Table]) -> Reader[Any]:
    """Build the reader for each task's training split, from word vectors or other runs if the config says so."""
    description = describe(config)
    size = {"vocabulary_size": config["embedding"]["vocabulary_size"]}
    vocabulary = fresh = options.call(_vocabulary, "embedding", size, train)
    parent = _load(config["init_from"]) if config["init_from"] else None
    warm_starts = {skill: _load(run) for skill, run in config.get("warm_start", {}).items() if run}
    if parent is not None:
        vocabulary = parent.indexing.vocabulary.extended(fresh.words)
    description["model"], vocabulary = adapted_to_parents(
        config["model"], vocabulary, fresh, train[0], parent, list(warm_starts.values())
    )

    reader: Any = _with_word_vectors(description, vocabulary, parent, config["seed"])
    if parent is not None:
        try:
            transfer_weights(reader, parent, reader.indexing.vocabulary, parent.indexing.vocabulary)
        except ShapeMismatchError as key:
            message = f"The weights of {config['init_from']} do not fit these settings, at {key}."
            raise InputError(f"{message} Keep its model's sizes.") from key
    if warm_starts:
        reader.warm_start(warm_starts)
    for earlier in filter(None, (parent, *warm_starts.values())):
        reader.fingerprints |= earlier.fingerprints
    init_new_outputs(reader, train)
    return reader


def _load(run: str) -> Reader[Any]:
    return load_reader(find_model(Path(run)))


def _with_word_vectors(
    description: Config, vocabulary: Vocabulary, parent: Reader[Any] | None, seed: int
) -> Reader[Any]:
    """Build a reader whose embedding starts from pretrained vectors, or has fixed ones beside it, if it names any."""
    embedding = description["embedding"]
    starting: Vectors = {}
    fixed: Vectors = {}
    if "dimensions" in embedding and getattr(reader_class(description), "embeds", False):
        source = {key: embedding[key] for key in ("path", "dimensions", "fixed_words") if key in embedding}
        if "fixed_words" not in source:
            starting = options.call(_vectors, "embedding", source, vocabulary.words)
            embedding = embedding | {"width": max(_width(starting), embedding["width"])}
        elif parent is None or not source.items() <= parent.hparams["embedding"].items():
            fixed = options.call(_vectors, "embedding", source, [])
            embedding = embedding | {"fixed": _width(fixed)}
            vocabulary = Vocabulary(vocabulary.words, list(dict.fromkeys([*vocabulary.fixed, *fixed])))
    torch.manual_seed(seed)
    reader = build_reader(description | {"embedding": embedding}, vocabulary)
    for module in reader.modules():
        if starting and isinstance(module, Embedder):
            module.load_vectors(starting)
        if fixed and isinstance(module, FixedVectors):
            module.load(fixed)
    return reader


def missing_weights(reader: Reader[Any]) -> list[str]:
    """Give a note on each pretrained model whose files lack some of the weights that the reader uses."""
    return [
        f"model: {len(module.missing)} of the pretrained weights, such as {module.missing[0]}, began at random."
        for module in reader.modules()
        if isinstance(module, Pretrained) and module.missing
    ]


def _vocabulary(train: Sequence[Table], vocabulary_size: NonNegativeInt) -> Vocabulary:
    """Take each table's commonest word, then each one's second commonest, and so on."""
    in_turn = chain.from_iterable(zip_longest(*(table.ranked_words() for table in train)))
    return Vocabulary().extended([word for word in dict.fromkeys(in_turn) if word is not None], vocabulary_size)


def _vectors(words: list[str], path: str | None, dimensions: PositiveInt, fixed_words: PositiveInt = 0) -> Vectors:
    return read_vectors(locate_glove(path), dimensions, words, fixed_words)


def _width(vectors: Vectors) -> int:
    return len(next(iter(vectors.values())))
