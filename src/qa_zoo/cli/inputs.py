"""From a command's arguments to what the library takes: a data set's config, changes to a model, questions."""

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from qa_zoo.config.groups import Config, compose
from qa_zoo.config.overrides import parse, prepare, quoted
from qa_zoo.config.settling import amended, anchor_paths
from qa_zoo.data.example import SPLITS, Example, Passage
from qa_zoo.errors import InputError

if TYPE_CHECKING:
    from qa_zoo.data.corpus import Corpus


def composed(data: str, overrides: Sequence[str], allowed: tuple[str, ...] = ("data.",)) -> Config:
    """Compose the config of a data set with a command's trailing overrides."""
    for override in overrides:
        if not override.lstrip("+").startswith(allowed):
            raise InputError(f"{override} does not apply here, where only options such as data.subset=CN do.")
    return compose(prepare([f"data={quoted(data)}", *overrides]))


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
        data = composed(arguments.data, overrides)["data"]
    else:
        data = stored
        if arguments.path:
            data = data | {"limit": None, "evaluation_limit": None}
        if arguments.path and data["name"] == "files":  # A new file may name its columns as the old did, or as usual.
            data = data | {"columns": {}, "usual_columns": data.get("columns", {})}
        if overrides:
            data = amended(data, composed(data["name"], overrides), prepare(overrides))
    if arguments.limit:
        if arguments.submission:
            raise InputError("A submission must answer every question. Leave out --limit or --submission.")
        data = data | {"limit": arguments.limit, "evaluation_limit": arguments.limit}
    config = {"data": dict(data)}
    anchor_paths(config)
    return located(config["data"], arguments)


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


def _typed(arguments: Namespace, overrides: Sequence[str]) -> Example:
    if stray := [text for text in (*arguments.passage, *overrides) if re.fullmatch(r"[\w.]+=\S+", text)]:
        raise InputError(f"{stray[0]} is an override. Those for the model go before --passage; no others apply.")
    if overrides:
        raise InputError(f"'{overrides[0]}' belongs to no option. Put quotes around a text of several words.")
    if len(titles := arguments.title or [""] * len(arguments.passage)) != len(arguments.passage):
        raise InputError(f"There are {len(arguments.passage)} passages and {len(titles)} titles. Give each its own.")
    passages = tuple(map(Passage, arguments.passage, titles))
    return Example("1", arguments.question, passages, candidates=tuple(arguments.candidate))


def check_new(arguments: Namespace, *flags: str) -> None:
    """Refuse files to write that exist, or that are one and the same."""
    paths = {flag: path for flag in flags if (path := getattr(arguments, flag))}
    for flag, path in paths.items():
        if path.exists():
            raise InputError(f"{path} already exists. Choose another --{flag}.")
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise InputError(f"--{' and --'.join(paths)} name the same file. Give each its own.")
