"""Checkpoints: written all at once, and read without executing anything."""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from pytorch_lightning.plugins import TorchCheckpointIO

from qa_zoo.data.leakage import TrainFingerprints
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.readers.base import Reader
from qa_zoo.readers.optimizers import build_optimizer
from qa_zoo.runs import migrations, schemas
from qa_zoo.runs.files import FORMAT, checked, damaged, write_whole
from qa_zoo.runs.folder import Run
from qa_zoo.runs.model import build_reader, load_architecture, reader_class, undamaged

SomeReader = TypeVar("SomeReader", bound=Reader[Any])


def _read(path: Any, map_location: Any = None) -> dict[str, Any]:
    try:
        checkpoint = torch.load(path, map_location or "cpu", weights_only=True)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. It may be damaged.") from error
    except Exception as error:  # Whatever a damaged or hostile file provokes.
        raise InputError(f"{path} is damaged, or holds more than tensors and plain values.") from error
    return checked(checkpoint, schemas.Weights, path)


def _migrated(checkpoint: dict[str, Any], path: Path, reader: Reader[Any]) -> dict[str, Any]:
    """Bring a run's checkpoint to today's format, which takes the run's config and reader."""
    if not migrations.is_outdated(checkpoint):
        return checkpoint
    config = Run.open(path.absolute().parents[1]).config(schemas.JobConfig)
    trained = {name: p for name, p in reader.named_parameters(remove_duplicate=False) if p.requires_grad}
    optimizer = build_optimizer(config["optimizer"], dict.fromkeys(trained.values()), fused=True)
    with undamaged(path):
        return migrations.checkpoint(checkpoint, config, trained, optimizer.state_dict()["param_groups"])


class SafeCheckpointIO(TorchCheckpointIO):
    """Replaces a checkpoint all at once, and loads only one that fits the reader and holds nothing but plain values."""

    def __init__(self, reader: Reader[Any]) -> None:
        super().__init__()
        self._reader = reader

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        buffer = io.BytesIO()
        torch.save(checkpoint | {"format": FORMAT}, buffer)
        write_whole(Path(path), buffer.getbuffer())

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        checkpoint = checked(_read(path), schemas.Checkpoint, path)
        if _shapes(checkpoint["state_dict"]) != _shapes(self._reader.state_dict()):
            raise damaged(path, "its weights are not those of the reader that the run's model/ describes")
        return _migrated(checkpoint, Path(path), self._reader)


def _shapes(weights: Mapping[str, Any]) -> dict[str, object]:
    return {name: getattr(weight, "shape", None) for name, weight in weights.items()}


def reader_from_checkpoint(
    cls: type[SomeReader], path: Any, map_location: Any, strict: bool, changes: Mapping[str, Mapping[str, Any]]
) -> SomeReader:
    """Carry out `Reader.load_from_checkpoint`."""
    checkpoint = _read(path, map_location)
    with undamaged(path):
        if migrations.is_outdated(checkpoint):
            old = load_architecture(Run.open(Path(path).absolute().parents[1]).model)
            checkpoint = _migrated(checkpoint, Path(path), old) | {"hyper_parameters": dict(old.hparams)}
            old.on_save_checkpoint(checkpoint)
        config = dict(checkpoint["hyper_parameters"])
        for group, change in changes.items():
            if group not in config:
                raise InputError(f"Changes go by group, as in model={{'dropout': 0.1}}, and {group} is not one.")
            config[group] = config[group] | change
        stored_class = reader_class(config)
        if issubclass(cls, stored_class) and cls is not stored_class:
            config["model"] = config["model"] | {"_target_": f"{cls.__module__}.{cls.__qualname__}"}
        elif not issubclass(stored_class, cls):
            raise InputError(f"{path} holds a {stored_class.__name__}, which is no {cls.__name__}.")
        reader: Any = build_reader(config, Vocabulary(**json.loads(checkpoint["vocabulary"])))
        reader.fingerprints = TrainFingerprints(checkpoint["fingerprints"].cpu().numpy().view("uint64"))
        reader.load_state_dict(checkpoint["state_dict"], strict)
    return reader.to(next((weight.device for weight in checkpoint["state_dict"].values()), "cpu"))
