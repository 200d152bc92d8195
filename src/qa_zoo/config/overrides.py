"""Overrides as people type them, made into overrides that Hydra reads as they were meant."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString

from qa_zoo.config.compose import GROUPS, hydra_errors
from qa_zoo.config.hub import locate_model
from qa_zoo.config.option_types import option_type
from qa_zoo.errors import InputError
from qa_zoo.runs.folder import with_stored_pretrained

_NOT_HYPERPARAMETERS = ("model", "embedding", "experiment", "seed", "data", "data.path", "data.subset", "data.task")
_GROUPS_OF_SEVERAL = ("callbacks", "logger")


def quoted(text: object) -> str:
    """Write a value so that Hydra takes it for text, whatever it holds."""
    return QuotedString(str(text), Quote.single).with_quotes()


def parse(overrides: Sequence[str]) -> dict[str, Override]:
    """Index overrides by key."""
    with hydra_errors():
        return {override.key_or_group: override for override in OverridesParser.create().parse_overrides([*overrides])}


def prepare(overrides: Sequence[str], *, multirun: bool = False) -> list[str]:
    """Quote paths, and spell out what some overrides imply."""
    prepared = [_protect(override, multirun) for override in overrides]
    given = parse(prepared)
    for group in set(GROUPS).intersection(given).difference(_GROUPS_OF_SEVERAL):
        if any(isinstance(choice, list) for choice in _values(given[group])):
            raise InputError(f"A run has one {group}, not a list. To make a run of each, use -m {group}=A,B.")
    implied: dict[str, object] = {}
    if "trainer.max_steps" in given and given["trainer.max_steps"].value() is not None:
        implied["trainer.max_epochs"] = "null"  # Also an experiment's, or a resumed run's.
    if is_search(given):
        implied["score_test"] = "false"
    if "init_from" in given and given["init_from"].value() is not None and "model" not in given:
        if len(names := {_stored_model(str(run)) for run in _values(given["init_from"])}) > 1:
            raise InputError(
                f"init_from names runs of different models, {' and '.join(sorted(names))}. Sweep each apart."
            )
        implied["model"] = quoted(names.pop())
    return [*prepared, *(f"{key}={value}" for key, value in implied.items() if key not in given)]


def is_search(given: Mapping[str, Override]) -> bool:
    """Tell whether a sweep varies hyperparameters, and so must not see the test split."""
    return any(override.is_sweep_override() and key not in _NOT_HYPERPARAMETERS for key, override in given.items())


def first_job(overrides: Sequence[str]) -> list[str]:
    """Keep the first value of each override that sweeps."""
    kept = []
    for override in parse(overrides).values():
        if override.is_discrete_sweep():
            kept.append(f"{override.get_key_element()}={next(override.sweep_string_iterator())}")
        elif not override.is_sweep_override():
            kept.append(str(override.input_line))
    return kept


def _values(override: Override) -> list[Any]:
    values = override.sweep_iterator() if override.is_discrete_sweep() else [override.value()]
    return [getattr(value, "text", value) for value in values]


def _stored_model(run: str) -> str:
    return str(with_stored_pretrained(locate_model(Path(run).expanduser()))["model"]["name"])


def _protect(override: str, multirun: bool) -> str:
    key, equals, value = override.partition("=")
    if not equals and not key.startswith("~"):
        raise InputError(f"'{override}' is neither a command nor an override like model=attention_sum. Try --help.")
    if re.search("[\ud800-\udfff]", override):
        raise InputError(f"{override} is not UTF-8 text, which a config must be.")
    key = "run_dir" if key == "hydra.run.dir" else key
    kind = option_type(key.lstrip("+"))
    is_text = kind in (str, Path) or (kind == str | list and not value.startswith("["))
    if not is_text or value == "null" or re.fullmatch(r"(['\"]).*\1", value):
        return f"{key}{equals}{value}"
    if not value:
        return f"{key}=null"
    is_list = multirun and not key.endswith("dir") and not Path(value).exists()
    return f"{key}={','.join(map(quoted, value.split(',') if is_list else [value]))}"
