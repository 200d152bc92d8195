"""The run folder. Nothing here imports PyTorch, so commands that only read results start at once."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from qa_zoo.errors import InputError, QaZooError

FORMAT = 1
DESCRIPTION, WEIGHTS, PRETRAINED = "model.json", "weights.safetensors", "pretrained"
_LEFTOVERS = (".lock", ".config.yaml.partial")  # all that a run leaves if it is killed as it starts


def write_whole(path: Path, content: bytes | memoryview | str) -> None:
    """Replace a file all at once: a crash or a full disk leaves the old one as it was."""
    draft = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise QaZooError(f"Cannot write {path}: {error.strerror}. What was saved earlier is intact.") from error


def write_json(path: Path, content: Any) -> None:
    """Replace a JSON file all at once."""
    write_whole(path, json.dumps(content, indent=2) + "\n")


def write_json_lines(path: Path, rows: Iterable[Any]) -> None:
    """Replace a JSON Lines file all at once."""
    write_whole(path, "".join(json.dumps(row) + "\n" for row in rows))


def read_mapping(path: Path) -> dict[str, Any]:
    """Read one of our JSON or YAML files."""
    try:
        text = path.read_text("utf-8")
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        content = json.loads(text) if path.suffix == ".json" else yaml.load(text, loader)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    return check_format(content, path)


def check_format(content: Any, path: Path) -> dict[str, Any]:
    """Refuse what a file holds unless it is ours, and not from a later release."""
    if not isinstance(content, dict):
        raise InputError(f"{path} is not one of qa_zoo's files.")
    if content.get("format", FORMAT) not in range(1, FORMAT + 1):
        raise InputError(f"{path} has format {content['format']}; this release reads up to {FORMAT}. Upgrade qa_zoo.")
    return content


def check_vacant(path: Path) -> None:
    """Refuse to put results where something else is."""
    if path.exists() and (not path.is_dir() or any(entry.name not in _LEFTOVERS for entry in path.iterdir())):
        advice = f", or continue that run with resume={path}" if (path / "config.yaml").exists() else ""
        raise InputError(f"{path} already exists and is not an empty folder. Choose another{advice}.")


def published(config: dict[str, Any]) -> dict[str, Any]:
    """Look up the literature's scores for a run's model and data."""
    name = "/".join(str(config["data"][key]) for key in ("name", "subset") if config["data"].get(key))
    return config.get("published", {}).get(name, {})


def find_model(path: Path) -> Path:
    """Accept a run folder or its `model/`."""
    for folder in (path / "model", path):
        if (folder / DESCRIPTION).is_file() and any(folder.glob(f"**/{WEIGHTS}")):
            return folder
    if (path / "config.yaml").is_file():
        raise InputError(f"{path} has not saved a model yet. Continue it with resume={path}.")
    raise InputError(f"{path} is not a run folder: it has no model/ with {DESCRIPTION} and {WEIGHTS}.")


def with_stored_pretrained(folder: Path) -> dict[str, Any]:
    """Read a model's description, pointed at its own copy of any pretrained model so that nothing is fetched."""
    description = read_mapping(folder / DESCRIPTION)
    if "members" in description:
        raise InputError(f"{folder} holds an ensemble, where a single reader is needed. Give one of its members.")
    if "pipeline" in description:
        raise InputError(f"{folder} holds a pipeline, where a single reader is needed. Give its reader or its ranker.")
    for group in ("model", "embedding"):
        if description[group].get("pretrained") is not None:
            description[group]["pretrained"] = str((folder / PRETRAINED).absolute())
    return description


@dataclass(frozen=True)
class Run:
    """One run's folder. `docs/runs.md` describes its files."""

    path: Path

    @classmethod
    def create(cls, path: Path, config: dict[str, Any]) -> "Run":
        """Start a new run. From here on it can be resumed."""
        check_vacant(path)
        run = cls(path)
        path.mkdir(parents=True, exist_ok=True)
        with run.exclusive():
            check_vacant(path)  # Another process may have chosen the same folder just now.
            run.write_config(config)
        return run

    @classmethod
    def open(cls, path: Path) -> "Run":
        """Find an existing run."""
        if not (path / "config.yaml").is_file():
            raise InputError(f"{path} is not a run folder: it has no config.yaml.")
        return cls(path)

    @classmethod
    def find(cls, paths: Iterable[Path]) -> list["Run"]:
        """List the runs at or below some paths, each once."""
        found: dict[Path, Run] = {}
        for path in paths:
            if not (runs := list(cls._below(path))):
                raise InputError(f"{path} is neither a run folder nor a sweep: there is no config.yaml in or below it.")
            found |= {run.path.resolve(): run for run in runs}
        return list(found.values())

    @classmethod
    def _below(cls, path: Path) -> Iterator["Run"]:
        if (path / "config.yaml").is_file():
            yield cls(path)
        elif path.is_dir():
            for inner in sorted(path.glob("[!.]*/"), key=lambda inner: (len(inner.name), inner.name)):
                yield from cls._below(inner)

    @property
    def model(self) -> Path:
        """The folder of the best model so far."""
        return self.path / "model"

    @property
    def checkpoint(self) -> Path:
        """The latest state of training."""
        return self.path / "checkpoints" / "last.ckpt"

    @property
    def curves(self) -> Path:
        """Everything that was logged, as CSV."""
        return self.path / "curves.csv"

    def config(self) -> dict[str, Any]:
        """Read the resolved config."""
        self.status()  # It carries the folder's format.
        return read_mapping(self.path / "config.yaml")

    def write_config(self, config: dict[str, Any]) -> None:
        """Store the resolved config."""
        write_whole(self.path / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))

    def status(self) -> dict[str, Any]:
        """Read the run's state, and what is known of its data."""
        path = self.path / "status.json"
        return read_mapping(path) if path.exists() else {"state": "started"}

    def record(self, **facts: Any) -> None:
        """Add to the status."""
        write_json(self.path / "status.json", {"format": FORMAT} | self.status() | facts)

    def metrics(self) -> dict[str, Any]:
        """Read the final scores; there are none until the run has finished."""
        path = self.path / "metrics.json"
        return read_mapping(path) if path.exists() else {}

    def write_metrics(self, metrics: dict[str, Any]) -> None:
        """Store the final scores."""
        write_json(self.path / "metrics.json", metrics)

    def predictions(self, split: str) -> Path:
        """Name the file of a split's predictions."""
        return self.path / "predictions" / f"{split}.jsonl"

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep a second process from training in this folder."""
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout as error:
            raise InputError(f"Another process is training in {self.path}. Stop it first.") from error
        with lock:
            yield

    def discard_if_untrained(self) -> None:
        """Remove a run that this process created and that never took a step, so that its name is free again."""
        if not self.checkpoint.exists() and not (self.model / WEIGHTS).exists():
            for name in ("model", "wandb"):
                shutil.rmtree(self.path / name, ignore_errors=True)
            for name in ("config.yaml", "status.json", *_LEFTOVERS):
                (self.path / name).unlink(missing_ok=True)
            with suppress(OSError):  # Someone has put something else there.
                self.path.rmdir()
