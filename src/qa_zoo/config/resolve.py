"""The config that a run stores: a new one's, or an old one's with the changes that resuming allows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from qa_zoo.config.compose import GROUPS, Config, choices, compose, option
from qa_zoo.config.hub import locate_model
from qa_zoo.config.option_types import is_path
from qa_zoo.config.overrides import parse, quoted
from qa_zoo.errors import InputError
from qa_zoo.options import without
from qa_zoo.runs import schemas
from qa_zoo.runs.files import misfit
from qa_zoo.runs.folder import Run, with_stored_pretrained
from qa_zoo.terminal import console

_LIMITS = tuple(f"trainer.{key}" for key in ("max_epochs", "max_steps", "max_time", "patience"))
_ON_TRAINER = ("accelerator", "devices", "num_nodes", "strategy", "checkpoint_minutes", "log_every_n_steps", "profiler")
MACHINE = ("cuda_graphs", "data.num_workers", *(f"trainer.{key}" for key in _ON_TRAINER))  # These change no result.
_KEYS = {*schemas.JobConfig.model_fields, "recipe"}
_EMBEDDING_SHAPE = ("width", "characters", "fixed", "pretrained", "entities")
_STARTING_WEIGHTS = ("init_from", "warm_start.")
_CHOSEN_BY = {"trainer": ("trainer.accelerator", "trainer.devices"), "experiment": ("recipe",)}


def flatten(node: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each setting under its dotted name."""
    for key, value in node.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def assign(config: Config, key: str, value: Any) -> None:
    """Set a setting by its dotted name."""
    *parents, last = key.split(".")
    for parent in parents:
        config = config.setdefault(parent, {})
    config[last] = value


def _absolute(path: object) -> str:
    return str(Path(str(path)).expanduser().absolute())


def anchor_paths(config: Config) -> None:
    """Make paths absolute, so that the run can be resumed and evaluated from any folder."""
    for key, value in list(flatten(config)):
        if is_path(key) and value is not None:
            assign(config, key, _absolute(value))


def target_modules(config: Config) -> list[str]:
    """Name the modules that a config's targets are in."""
    return [str(value).rpartition(".")[0] for key, value in flatten(config) if key.endswith("._target_")]


def check_composed(composed: Config) -> None:
    """Refuse a config that lacks what every run needs."""
    if reason := misfit(composed, schemas.JobConfig):
        raise InputError(f"The config cannot be used: {reason}.")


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
    if isinstance(mix := config["data"].get("mix"), dict):
        config["data"]["mix"] = {name if name in choices("data") else _absolute(name): mix[name] for name in mix}
    if config["init_from"] and not Path(config["init_from"], "config.yaml").exists():
        config["init_from"] = str(locate_model(Path(config["init_from"]).expanduser()))
    anchor_paths(config)
    if config["init_from"]:
        _inherit_architecture(config, given)
    _check_epoch_decay(config, given)
    return config


def _inherit_architecture(config: Config, given: Collection[str]) -> None:
    """Take the options of the model that is fine-tuned, but for those that the user set, in whatever way."""
    stored, name = with_stored_pretrained(locate_model(Path(config["init_from"]))), config["model"]["name"]
    if stored["model"].get("_target_") != config["model"].get("_target_"):
        raise InputError(
            f"{config['init_from']} holds a {stored['model']['name']}. Set model= to that, or leave it out."
        )
    defaults = compose([f"model={quoted(name)}"]) if name in choices("model") else config
    stored["embedding"] = {key: stored["embedding"][key] for key in _EMBEDDING_SHAPE if key in stored["embedding"]}
    for group in ("model", "task", "embedding"):
        for key, value in stored[group].items():
            is_from_a_file = group != "embedding" and config[group].get(key) != defaults[group].get(key)
            if f"{group}.{key}" not in given and not is_from_a_file:
                config[group][key] = value


def _check_epoch_decay(config: Config, given: Collection[str]) -> None:
    """Make sure that an `optimizer.lr_decay` on the command line takes effect."""
    epoch_decay = option("scheduler", "epoch_decay")
    asked = {"optimizer.lr_decay", "optimizer.lr_decay_after"}.intersection(given)
    if not asked or config["scheduler"].get("_target_") == epoch_decay["_target_"]:
        return
    if not {"scheduler", "scheduler._target_", "debug"}.intersection(given):
        config["scheduler"]["_target_"] = epoch_decay["_target_"]
    elif config["optimizer"]["lr_decay"] != 1:
        raise InputError(f"{min(asked)} applies only with scheduler=epoch_decay. Leave one of them out.")


def _warn_of_a_new_horizon(scheduler: Config, changes: Config) -> None:
    is_stepwise = str(scheduler.get("_target_")).endswith(("EpochDecay", "ConstantRate", "ReduceLROnPlateau"))
    warmup = scheduler.get("warmup_steps")
    is_warmup_a_share = isinstance(warmup, float) and 0 < warmup < 1
    if changes.keys() & {"trainer.max_steps", "trainer.max_epochs"} and (is_warmup_a_share or not is_stepwise):
        console.print(
            "The schedule depends on the number of steps, so this will differ from a run that began with these."
        )


def settle_resumed(run: Run, overrides: Sequence[str]) -> Config:
    """Apply new limits, devices, paths and loggers to a run's config. Other overrides must repeat what it says."""
    if run.config()["model"]["name"] in ("ensemble", "pipeline"):
        raise InputError(f"{run.path} was not trained, so it cannot be resumed.")
    config = run.config(schemas.JobConfig)
    stored = dict(flatten(config))
    changes: dict[str, Any] = {}
    given = {key: override for key, override in parse(overrides).items() if key not in ("resume", "run_dir")}
    if groups := given.keys() & GROUPS:  # A group must be the one that the run began with, or else names new devices.
        composed = compose([override for override in overrides if override.partition("=")[0] in groups])
        chosen = dict(flatten(composed))
        if "logger" in groups:
            config["logger"] = composed["logger"] | {
                k: v for k, v in config["logger"].items() if k in composed["logger"]
            }
        for group in groups - {"logger"}:
            named = [key for key in chosen if key.startswith(f"{group}.") and key.endswith((".name", "._target_"))]
            changes |= {key: chosen.get(key) for key in _CHOSEN_BY.get(group, named)}
    changes |= {key: override.value() for key, override in given.items() if key not in GROUPS}
    _warn_of_a_new_horizon(
        config["scheduler"], {key: value for key, value in changes.items() if value != stored.get(key)}
    )
    for key, value in changes.items():
        is_data_path = is_path(key) and key in stored and not key.startswith(_STARTING_WEIGHTS)
        if key in (*_LIMITS, *MACHINE) or key.startswith("logger.") or is_data_path:
            assign(config, key, value)
        elif key not in stored or stored[key] != (_absolute(value) if is_path(key) and value else value):
            raise InputError(
                f"resume= cannot change {key} from {stored.get(key)} to {value}: only limits, devices, paths and "
                f"loggers may change. To go on from these weights with other settings, use init_from={run.path}."
            )
    config["run_dir"] = str(run.path)
    anchor_paths(config)
    return config
