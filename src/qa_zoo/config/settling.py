"""The config that a run stores: a new one's, or an old one's with the changes that resuming allows."""

import importlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from qa_zoo.config.groups import GROUPS, Config, choices, compose, option
from qa_zoo.config.overrides import PATHS, parse
from qa_zoo.errors import InputError
from qa_zoo.options import without
from qa_zoo.runs import schemas
from qa_zoo.runs.folder import Run, find_model, with_stored_pretrained

_BEGINNINGS = ("init_from", "warm_start.")
LIMITS = tuple(f"trainer.{key}" for key in ("max_epochs", "max_steps", "max_time", "patience"))
MACHINE = tuple(
    f"trainer.{key}"
    for key in ("accelerator", "devices", "num_nodes", "strategy", "checkpoint_minutes", "log_every_n_steps")
)
_STANDS_FOR = {
    "trainer": ("trainer.accelerator", "trainer.devices"),
    "optimizer": ("optimizer._target_",),
    "experiment": ("recipe",),
}
_SHAPING = ("width", "characters", "fixed", "pretrained", "entities")
_KEYS = {*GROUPS, "seed", "run_dir", "init_from", "backend", "score_test", "task", "published", "recipe"}
_KEYS |= {"auxiliary", "warm_start"}


def flatten(node: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each setting under its dotted name."""
    for key, value in node.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def is_path(key: str) -> bool:
    """Tell whether a setting names a file or folder, which may differ from machine to machine."""
    return bool(PATHS.fullmatch(key))


def _assign(config: Config, key: str, value: Any) -> None:
    *parents, last = key.split(".")
    for parent in parents:
        config = config.setdefault(parent, {})
    config[last] = value


def _absolute(path: object) -> str:
    return str(Path(str(path)).expanduser().absolute())


def _names_group(override: str) -> bool:
    return override.partition("=")[0] in GROUPS


def anchor_paths(config: Config) -> None:
    """Make paths absolute, so that the run can be resumed and evaluated from any folder."""
    for key, value in list(flatten(config)):
        if is_path(key) and value is not None:
            _assign(config, key, _absolute(value))


def target_modules(config: Config) -> list[str]:
    """Name the modules that a config's targets are in."""
    return [str(value).rpartition(".")[0] for key, value in flatten(config) if key.endswith("._target_")]


def import_targets(modules: Sequence[str]) -> None:
    """Import the modules of a config that the user wrote. That is what permits their classes as targets."""
    for module in modules:
        try:
            importlib.import_module(module)
        except (ModuleNotFoundError, ValueError) as error:
            raise InputError(f"Cannot import the _target_ in '{module}': {error}.") from error


def settle_new(composed: Config, given: Collection[str]) -> Config:
    """Finish a composed config. `given` holds the keys that the user set."""
    config = deepcopy(without(composed, "resume", "usual_model"))
    if unknown := config.keys() - _KEYS:
        raise InputError(f"There is no option {', '.join(sorted(unknown))}.")
    for skill, node in config.get("auxiliary", {}).items():
        if (name := node.get("name")) not in choices("data"):
            raise InputError(
                f"auxiliary.{skill}.name={name} is no data set. Choose from: {', '.join(choices('data'))}."
            )
        config["auxiliary"][skill] = option("data", name)["data"] | node
    anchor_paths(config)
    if config["init_from"]:
        stored = with_stored_pretrained(find_model(Path(config["init_from"])))
        if stored["model"].get("_target_") != config["model"].get("_target_"):
            raise InputError(
                f"{config['init_from']} holds a {stored['model']['name']}. Set model= to that, or leave it out."
            )
        inherited = {"model": stored["model"], "task": stored["task"]}
        inherited["embedding"] = {key: stored["embedding"][key] for key in _SHAPING if key in stored["embedding"]}
        # An option that came after the stored model must keep the value that its class assumes.
        for group in ("model", "task"):
            config[group] = {key: value for key, value in config[group].items() if f"{group}.{key}" in given}
        for group, node in inherited.items():
            config[group] |= {key: value for key, value in node.items() if f"{group}.{key}" not in given}
    return config


def amended(data: Config, composed: Config, overrides: Sequence[str]) -> Config:
    """Change a stored `data` node in just the settings that some overrides name."""
    config = {"data": deepcopy(data)}
    named = tuple(f"{key}." for key in parse(overrides))
    for key, value in flatten(composed):
        if f"{key}.".startswith(named):
            _assign(config, key, value)
    return config["data"]


def settle_resumed(run: Run, overrides: Sequence[str]) -> Config:
    """Apply new limits, devices and paths to a run's config. Any other override must repeat what it says."""
    if run.config()["model"]["name"] in ("ensemble", "pipeline"):
        raise InputError(f"{run.path} was not trained, so it cannot be resumed.")
    config = run.config(schemas.JobConfig)
    stored = dict(flatten(config))
    changes: dict[str, Any] = {}
    given = {key: override for key, override in parse(overrides).items() if key not in ("resume", "run_dir")}
    if given.keys() & GROUPS:
        chosen = dict(flatten(compose([override for override in overrides if _names_group(override)])))
        named = (name for group in given.keys() & GROUPS for name in _STANDS_FOR.get(group, (f"{group}.name",)))
        changes = {name: chosen.get(name) for name in named}
    changes |= {key: override.value() for key, override in given.items() if key not in GROUPS}

    for key, value in changes.items():
        if (key in (*LIMITS, *MACHINE) or is_path(key)) and key in stored and not key.startswith(_BEGINNINGS):
            _assign(config, key, value)
        elif key not in stored or stored[key] != (_absolute(value) if is_path(key) and value else value):
            raise InputError(
                f"resume= cannot change {key} from {stored.get(key)} to {value}: only limits, devices and paths may "
                f"change. To go on from these weights with other settings, use init_from={run.path}."
            )
    config["run_dir"] = str(run.path)
    anchor_paths(config)
    return config
