"""From a command's arguments to what the library takes: a data set's config, changes to a model, questions."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qa_zoo import options
from qa_zoo.config.compose import Config, choices, compose
from qa_zoo.config.overrides import parse, prepare, quoted
from qa_zoo.config.resolve import anchor_paths, assign, flatten
from qa_zoo.data.example import SPLITS, Example, Passage
from qa_zoo.errors import InputError, MissingSplitError

if TYPE_CHECKING:
    from qa_zoo.data.corpus import Corpus

_OWN_SUFFIXES = {
    "HTML": (".html", ".htm"),
    "JSON Lines": (".jsonl", ".json"),
    "JSON or plain text": (".json", ".jsonl", ".tsv"),
}
_FORMAT_SUFFIXES = {
    *(".html", ".htm", ".pdf", ".png", ".svg", ".jpg", ".jpeg", ".gif", ".eps", ".docx", ".pptx", ".md", ".tex"),
    *(".json", ".jsonl", ".csv", ".tsv", ".xls", ".xlsx", ".parquet", ".gz", ".bz2", ".xz", ".zip"),
}


def composed(
    data: str, overrides: Sequence[str], config_dir: Path | None = None, allowed: tuple[str, ...] = ("data.",)
) -> Config:
    """Compose the config of a data set with a command's trailing overrides, and with the user's own config groups."""
    _check_apply(overrides, allowed)
    config = compose(prepare([f"data={quoted(data)}", *overrides]), config_dir)
    if config_dir is None:
        return config
    for group in ("data", "model"):  # The user wrote these files, as in training.
        if not (target := str(config[group].get("_target_"))).startswith("qa_zoo."):
            options.import_user_module(target.rpartition(".")[0])
    return config


def _check_apply(overrides: Sequence[str], allowed: tuple[str, ...]) -> None:
    for override in overrides:
        if not override.lstrip("+").startswith(allowed):
            raise InputError(f"{override} does not apply here, where only options such as data.subset=CN do.")


def changes(overrides: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    """Divide overrides into changes to a saved model's settings, and the rest."""
    own = [override for override in overrides if override.startswith(("model.", "task."))]
    rest = [override for override in overrides if override not in own]
    return {key: override.value() for key, override in parse(own).items()}, rest


def located(data: Config, arguments: Namespace) -> Config:
    """Point a `data` node at `--path`, if that was given."""
    if not arguments.path:
        return data
    elsewhere = dict.fromkeys((*SPLITS, "hub")) if data["name"] == "files" else {}
    return data | elsewhere | {"path": arguments.path, "file_split": arguments.split or "validation", "splits": None}


def data_to_evaluate(stored: Config, arguments: Namespace, overrides: Sequence[str]) -> Config:
    """Choose the data set that `--data` names, or else the `stored` one on which the run was trained."""
    if arguments.data:
        data = composed(arguments.data, overrides, arguments.config_dir)["data"]
    else:
        data = stored
        if arguments.path:
            data = data | {"limit": None, "evaluation_limit": None}
        if arguments.path and data["name"] == "files":  # A new file may name its columns as the old did, or as usual.
            data = data | {"columns": {}, "usual_columns": data.get("columns", {})}
        if overrides:
            data = _overridden(data, overrides)
    if arguments.limit:
        if getattr(arguments, "submission", None):
            raise InputError("A submission must answer every question. Leave out --limit or --submission.")
        data = data | {"limit": arguments.limit, "evaluation_limit": arguments.limit}
    config = {"data": dict(data)}
    anchor_paths(config)
    return located(config["data"], arguments)


def _overridden(stored: Config, overrides: Sequence[str]) -> Config:
    if stored["name"] in choices("data"):
        return _amended(stored, composed(stored["name"], overrides), prepare(overrides))
    _check_apply(overrides, ("data.",))  # A user's own data set has no file of ours to compose with.
    given = {key: override.value() for key, override in parse(prepare(overrides)).items()}
    return _amended(stored, given, prepare(overrides))


def _amended(data: Config, composed: Config, overrides: Sequence[str]) -> Config:
    """Change a stored `data` node in just the settings that some overrides name."""
    config = {"data": deepcopy(data)}
    named = tuple(f"{key}." for key in parse(overrides))
    for key, value in flatten(composed):
        if f"{key}.".startswith(named):
            assign(config, key, value)
    return config["data"]


def split(arguments: Namespace, corpus: "Corpus") -> str:
    """Choose the split to score."""
    return arguments.split or ("validation" if corpus.source.has("validation") else "test")


def questions(stored: Config, arguments: Namespace, overrides: Sequence[str]) -> Iterator[Example]:
    """Yield the question that was typed, or those of `--input`, which may be laid out as the `stored` data was."""
    if arguments.input is None:
        return iter([_typed(arguments, overrides)])
    if arguments.question or arguments.candidate or arguments.title:
        raise InputError("--question, --candidate and --title go with --passage. With --input, the file holds them.")
    from qa_zoo.data.corpus import Corpus

    data = composed("files", overrides)["data"] | {"test": str(arguments.input)}
    if stored["name"] == "files":
        data["usual_columns"] = stored.get("columns", {})
        data["pairs"] = stored.get("pairs") if data["pairs"] is None else data["pairs"]
    source: Any = Corpus.from_config(data).source
    return source.questions()


def stored_examples(stored: Config, arguments: Namespace, overrides: Sequence[str]) -> list[Example]:
    """Find the examples that `--id` names, in `--split` or else in validation and then in test."""
    if arguments.question or arguments.candidate or arguments.title:
        raise InputError("--question, --candidate and --title go with --passage. With --id, the data holds them.")
    from qa_zoo.data.corpus import Corpus

    corpus = Corpus.from_config(_overridden(stored, overrides) if overrides else stored)
    splits = [arguments.split] if arguments.split else ["validation", "test"]
    found: dict[str, Example] = {}
    for own in splits:
        with suppress(MissingSplitError):
            for example in corpus.examples(own, Counter()) if len(found) < len(set(arguments.id)) else ():
                if example.id in arguments.id:
                    found.setdefault(example.id, example)
    if missing := [id for id in arguments.id if id not in found]:
        raise InputError(f"No {' or '.join(splits)} example of {corpus.source.title} has the id {missing[0]}.")
    return [found[id] for id in arguments.id]


def _typed(arguments: Namespace, overrides: Sequence[str]) -> Example:
    if stray := [text for text in (*arguments.passage, *overrides) if re.fullmatch(r"[\w.]+=\S+", text)]:
        raise InputError(f"{stray[0]} is an override. Those for the model go before --passage; no others apply.")
    if overrides:
        raise InputError(f"'{overrides[0]}' belongs to no option. Put quotes around a text of several words.")
    if len(titles := arguments.title or [""] * len(arguments.passage)) != len(arguments.passage):
        raise InputError(f"There are {len(arguments.passage)} passages and {len(titles)} titles. Give each its own.")
    passages = tuple(map(Passage, arguments.passage, titles))
    return Example("1", arguments.question, passages, candidates=tuple(arguments.candidate))


def check_new(arguments: Namespace, **formats: str) -> None:
    """Refuse files to write that exist, that are one and the same, or whose suffix promises another format.

    Args:
        arguments: The command's.
        **formats: What is written to the file that each flag names: a key of `_OWN_SUFFIXES`.
    """
    paths = {flag: path for flag in formats if (path := getattr(arguments, flag))}
    for flag, path in paths.items():
        own = _OWN_SUFFIXES[formats[flag]]
        if path.suffix.lower() in _FORMAT_SUFFIXES - set(own):
            raise InputError(f"--{flag} writes {formats[flag]}, not {path.suffix}. Name it {path.with_suffix(own[0])}.")
        if path.exists():
            raise InputError(f"{path} already exists. Choose another --{flag}.")
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise InputError(f"--{' and --'.join(paths)} name the same file. Give each its own.")
