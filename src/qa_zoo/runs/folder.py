"""The run folder. Nothing here imports PyTorch, so commands that only read results start at once."""

import csv
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from pydantic import BaseModel

from qa_zoo.errors import InputError, StoppedError
from qa_zoo.runs import migrations, schemas
from qa_zoo.runs.files import FORMAT, checked, damaged, read_mapping, read_text, write_json, write_whole

DESCRIPTION, WEIGHTS, PRETRAINED = "model.json", "weights.safetensors", "pretrained"
_LEFTOVERS = (".lock", ".config.yaml.partial")  # all that a run leaves if it is killed as it starts


def check_vacant(path: Path) -> None:
    """Refuse to put results where something else is."""
    if path.exists() and (not path.is_dir() or any(entry.name not in _LEFTOVERS for entry in path.iterdir())):
        advice = f", or continue that run with resume={path}" if (path / "config.yaml").exists() else ""
        raise InputError(f"{path} already exists and is not an empty folder. Choose another{advice}.")


def find_model(path: Path) -> Path:
    """Accept a run folder or its `model/`."""
    for folder in (path / "model", path):
        if (folder / DESCRIPTION).is_file() and any(folder.glob(f"**/{WEIGHTS}")):
            return folder
    if (path / "config.yaml").is_file():
        raise InputError(f"{path} has not saved a model yet. Continue it with resume={path}.")
    raise InputError(f"{path} is not a run folder: it has no model/ with {DESCRIPTION} and {WEIGHTS}.")


def read_description(folder: Path) -> dict[str, Any]:
    """Read the `model.json` of a reader, an ensemble or a pipeline."""
    description = migrations.description(read_mapping(path := folder / DESCRIPTION, schemas.Description))
    if "pipeline" in description:
        return checked(description, schemas.PipelineDescription, path)
    if "members" in description:
        return checked(description, schemas.EnsembleDescription, path)
    return checked(description, schemas.ReaderDescription, path)


def write_description(folder: Path, description: Mapping[str, Any]) -> None:
    """Store a `model.json`."""
    write_json(folder / DESCRIPTION, {**description, "format": FORMAT})


def with_stored_pretrained(folder: Path) -> dict[str, Any]:
    """Read a model's description, pointed at its own copy of any pretrained model so that nothing is fetched."""
    description = read_description(folder)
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
            if not (runs := list(cls._below(path, set()))):
                raise InputError(f"{path} is neither a run folder nor a sweep: there is no config.yaml in or below it.")
            found |= {run.path.resolve(): run for run in runs}
        return list(found.values())

    @classmethod
    def _below(cls, path: Path, visited: set[Path]) -> Iterator["Run"]:
        if (path / "config.yaml").is_file():
            yield cls(path)
        elif path.is_dir() and path.resolve() not in visited:  # Links may lead in circles.
            visited.add(path.resolve())
            for inner in sorted(path.glob("[!.]*/"), key=lambda inner: (len(inner.name), inner.name)):
                yield from cls._below(inner, visited)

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

    def config(self, schema: type[BaseModel] = schemas.RunConfig) -> dict[str, Any]:
        """Read the resolved config."""
        self.status()  # A later release's folder is refused whichever file is asked for.
        stored = read_mapping(path := self.path / "config.yaml", schemas.RunConfig)
        return {
            key: value for key, value in checked(migrations.config(stored), schema, path).items() if key != "format"
        }

    def write_config(self, config: dict[str, Any]) -> None:
        """Store the resolved config."""
        write_whole(
            self.path / "config.yaml", yaml.safe_dump(config | {"format": FORMAT}, sort_keys=False, allow_unicode=True)
        )

    def status(self) -> dict[str, Any]:
        """Read the run's state, and what is known of its data."""
        if not (path := self.path / "status.json").exists():
            return {"state": "started"}
        status = migrations.status(read_mapping(path, schemas.Status))
        return checked(status, schemas.FinishedStatus, path) if status["state"] == "finished" else status

    def record(self, **facts: Any) -> None:
        """Add to the status."""
        write_json(self.path / "status.json", self.status() | facts | {"format": FORMAT})

    def record_failure(self, error: BaseException) -> None:
        """Note in the status what ended the run."""
        stopped = isinstance(error, StoppedError | KeyboardInterrupt)
        self.record(state="stopped" if stopped else "failed", error=str(error), error_type=type(error).__name__)

    def metrics(self) -> dict[str, Any]:
        """Read the final scores; there are none until the run has finished."""
        path, status = self.path / "metrics.json", self.status()
        if status["state"] != "finished":
            return read_mapping(path, schemas.Metrics) if path.exists() else {}
        metrics = read_mapping(path, schemas.Metrics)
        if not all(status["metric"] in metrics.get(split, {}) for split in status["scored_on"]):
            raise damaged(path, f"status.json expects {status['metric']} on {', '.join(status['scored_on'])}")
        # A crash while a split was being added may have left its scores here, and not yet in the status.
        return {key: value for key, value in metrics.items() if key == "train" or key in status["scored_on"]}

    def write_metrics(self, metrics: dict[str, Any]) -> None:
        """Store the final scores."""
        write_json(self.path / "metrics.json", metrics)

    def logged(self) -> list[tuple[int, str, float]]:
        """Read the step, name and value of all that the curves hold, less any line that a crash left half written."""
        lines = read_text(self.curves).split("\n")[1:-1] if self.curves.exists() else []
        try:
            return [(int(step), name, float(value)) for step, name, value in csv.reader(lines)]
        except (ValueError, csv.Error) as error:
            raise damaged(self.curves, error) from error

    @property
    def probes(self) -> Path:
        """What `probe` found, as JSON."""
        return self.path / "probes.json"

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
            for name in ("model", "wandb", "tensorboard"):
                shutil.rmtree(self.path / name, ignore_errors=True)
            for name in ("config.yaml", "status.json", "curves.csv", *_LEFTOVERS):
                (self.path / name).unlink(missing_ok=True)
            with suppress(OSError):  # Someone has put something else there.
                self.path.rmdir()
