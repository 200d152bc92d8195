"""Overrides as people type them, made into overrides that Hydra reads as they were meant."""

import re
from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString

from qa_zoo.config.groups import hydra_errors
from qa_zoo.errors import InputError
from qa_zoo.runs.folder import find_model, with_stored_pretrained

PATHS = re.compile(
    r"init_from|warm_start\.\w+|embedding\.path|(data|auxiliary\.\w+)\.(path|train|validation|test|conceptnet|squad)"
)
_TEXT = re.compile(
    rf"{PATHS.pattern}|run_dir|resume|\w+\.path|(data|auxiliary\.\w+)\.(hub|revision|columns\.\w+)"
    r"|embedding\.name|model\.pretrained|logger\.(project|entity|group)|hydra\.(sweep\.dir|sweeper\.storage)"
)
_NOT_HYPERPARAMETERS = re.compile(r"model|embedding|experiment|seed|data|data\.(path|subset|task)")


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
    implied: dict[str, object] = {}
    if "trainer.max_steps" in given and given["trainer.max_steps"].value() is not None:
        implied["trainer.max_epochs"] = "null"  # As in Lightning: who asks for N steps gets N steps.
    if any(override.is_sweep_override() and not _NOT_HYPERPARAMETERS.fullmatch(key) for key, override in given.items()):
        implied["score_test"] = "false"
    if "init_from" in given and given["init_from"].value() is not None and "model" not in given:
        starts = (
            given["init_from"].sweep_iterator()
            if given["init_from"].is_sweep_override()
            else [given["init_from"].value()]
        )
        if len(names := {_stored_model(str(getattr(start, "text", start))) for start in starts}) > 1:
            raise InputError(
                f"init_from names runs of different models, {' and '.join(sorted(names))}. Sweep each apart."
            )
        implied["model"] = quoted(names.pop())
    return [*prepared, *(f"{key}={value}" for key, value in implied.items() if key not in given)]


def _stored_model(run: str) -> str:
    return str(with_stored_pretrained(find_model(Path(run).expanduser()))["model"]["name"])


def _protect(override: str, multirun: bool) -> str:
    key, equals, value = override.partition("=")
    if not equals and not key.startswith("~"):
        raise InputError(f"'{override}' is neither a command nor an override like model=attention_sum. Try --help.")
    if re.search("[\ud800-\udfff]", override):
        raise InputError(f"{override} is not UTF-8 text, which a config must be.")
    key = "run_dir" if key == "hydra.run.dir" else key
    if not _TEXT.fullmatch(key.lstrip("+")) or value == "null" or re.fullmatch(r"(['\"]).*\1", value):
        return f"{key}{equals}{value}"
    if not value:
        return f"{key}=null"
    is_list = multirun and not key.endswith("dir") and not Path(value).exists()
    return f"{key}={','.join(map(quoted, value.split(',') if is_list else [value]))}"
