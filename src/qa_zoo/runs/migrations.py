"""What earlier releases stored, brought to today's format as it is read. No other module knows an old format.

The files themselves are left alone, until a run is resumed.
"""

from copy import deepcopy
from typing import Any

from qa_zoo.runs.files import FORMAT

Stored = dict[str, Any]

_GENERATORS = ("pointer_generator", "multitask", "mhpgm", "commonsense")
# Format 1 lacks the options that came after a run was made. By the start of a `_target_`, the values that then applied.
_FORMAT_1_DEFAULTS: dict[tuple[str, ...], Stored] = {
    ("qa_zoo.readers.cloze.gated_attention.",): {"model": {"discourse": False}, "task": {"continued": False}},
    ("qa_zoo.readers.span.dynamic_chunk", "qa_zoo.readers.multi_hop.", "qa_zoo.readers.ranking."): {
        "task": {"full_stops": "ascii"}
    },
    tuple(
        f"qa_zoo.readers.generative.{name}." for name in ("pointer_generator", "multitask", "mhpgm", "commonsense")
    ): {"model": {"no_repeat_ngram_size": 0}},
}
_FORMAT_1_LAMBADA = "qa_zoo.data.sources.lambada.Lambada"
_FORMAT_1_LOGGERS: dict[str, Stored] = {
    "wandb": {"wandb": {"_target_": "qa_zoo.training.loggers.WandbRunLogger"}},
    "tensorboard": {
        "tensorboard": {
            "_target_": "pytorch_lightning.loggers.TensorBoardLogger",
            "name": "tensorboard",
            "version": "",
            "default_hp_metric": False,
        }
    },
}


def description(stored: Stored) -> Stored:
    """Migrate a `model.json`, or the same groups within a config."""
    if stored.get("format", 1) == FORMAT:
        return stored
    stored = deepcopy(stored) | {"format": FORMAT}
    stored.pop("published", None)
    model: Stored = stored["model"] if isinstance(stored.get("model"), dict) else {}
    data: Stored = stored["data"] if isinstance(stored.get("data"), dict) else {}
    if data.get("_target_") == _FORMAT_1_LAMBADA:
        data.setdefault("rule", "clause_ends")
    for starts, by_group in _FORMAT_1_DEFAULTS.items():
        for group, defaults in by_group.items():
            if str(model.get("_target_")).startswith(starts) and isinstance(stored.get(group), dict):
                stored[group] = defaults | stored[group]
    return stored


def config(stored: Stored) -> Stored:
    """Migrate a `config.yaml`."""
    if stored.get("format", 1) == FORMAT:
        return stored
    stored = description(stored)
    if not all(isinstance(stored.get(group), dict) for group in ("data", "optimizer", "logger")):
        return stored  # An ensemble's or a pipeline's, or else one that the schema will refuse.
    later_options = ("conceptnet", "max_tokens", "num_workers", "limit", "evaluation_limit")
    stored["data"] = dict.fromkeys(later_options) | stored["data"]
    stored["cuda_graphs"] = True
    stored["optimizer"] = {"lr_decay": 1.0, "lr_decay_after": 1, "averaging": 0.0} | stored["optimizer"]
    stored["scheduler"] = {"_target_": "qa_zoo.readers.schedulers.EpochDecay", "warmup_steps": 0}
    stored["callbacks"] = {}
    stored["logger"].pop("_target_", None)
    stored["logger"] |= deepcopy(_FORMAT_1_LOGGERS.get(str(stored["logger"].pop("name", None)), {}))
    return stored


def status(stored: Stored) -> Stored:
    """Migrate a `status.json`. All that format 1 knew of its splits was in the words of its notes."""
    if "training_notes" in stored or not isinstance(stored.get("notes"), list):
        return stored
    notes, splits = list(map(str, stored["notes"])), ("validation", "test")
    unofficial = [note.partition(":")[0] for note in notes if "official split" in note or "the data set's" in note]
    return stored | {
        "training_notes": [note for note in notes if not note.startswith(splits)],
        "official": [split for split in splits if split not in unofficial],
        "uncertainty": {},
    }


def is_outdated(stored_checkpoint: Stored) -> bool:
    """Tell whether a checkpoint needs migrating. One from a user's own Trainer names no format, and is of format 2."""
    return stored_checkpoint.get("format", 2) < FORMAT


def checkpoint(stored: Stored, run_config: Stored, parameters: dict[str, Any], param_groups: list[Stored]) -> Stored:
    """Migrate a checkpoint of format 1, whose one optimiser also kept the weights' average.

    Args:
        stored: The checkpoint.
        run_config: Its run's, migrated.
        parameters: The trained ones, in the optimiser's order, under every name that `state_dict` has for them.
        param_groups: As a fresh optimiser's `state_dict` gives them.
    """
    (update,), meter, step = stored["optimizer_states"], stored["callbacks"]["Meter"], stored["global_step"]
    distinct = list(dict.fromkeys(parameters.values()))
    weights, averages = stored["state_dict"], dict(zip(distinct, update["average"], strict=False))
    averaged = {name: averages[parameter] for name, parameter in parameters.items() if parameter in averages}
    callbacks = {
        "Timer": {"time_elapsed": {"train": meter["seconds"]}},
        "TrainingMonitor": {"step_seconds": meter["step_seconds"], "examples": meter["examples"]},
        "LatestCheckpoint": {"batches": step * run_config["trainer"]["accumulate_grad_batches"], "metrics": {}},
    }
    if averaged:
        callbacks["WeightAveraging"] = {"trained": {name: weights[name] for name in averaged}}
    return stored | {
        "format": FORMAT,
        "state_dict": weights | averaged,
        "optimizer_states": [{"state": update["rule"], "param_groups": param_groups}],
        "lr_schedulers": [{"last_epoch": step, "base_lrs": [run_config["optimizer"]["lr"]]}],
        "callbacks": callbacks,
    }
