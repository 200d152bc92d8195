"""The classic neural readers in one framework. Importing this module imports nothing heavy."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from qa_zoo.errors import InputError, QaZooError

if TYPE_CHECKING:
    from qa_zoo.data.datamodule import QaDataModule
    from qa_zoo.inference.document_qa import Library
    from qa_zoo.inference.pipeline import Pipeline
    from qa_zoo.inference.predictor import Model
    from qa_zoo.readers.base import Reader
    from qa_zoo.runs.folder import Run

__all__ = ["InputError", "QaZooError", "build", "library", "load", "pipeline", "save", "train"]


def load(
    run: str | PathLike[str],
    device: str = "auto",
    backend: Literal["tuned", "stock"] = "tuned",
    changes: Mapping[str, Any] | None = None,
) -> "Model":
    """Open a run, an ensemble, a pipeline or just its `model/` folder, ready to answer questions.

    Args:
        run: The folder. Or the hub id of such a model, or of a `transformers` question-answering model.
        device: A PyTorch device, or `auto` for a GPU if there is one.
        backend: `stock` uses PyTorch's own recurrent layers.
        changes: Settings that need no training, such as `{"model.beam": 10}`.
    """
    from qa_zoo.inference.loading import load_model

    return load_model(Path(run).expanduser(), device, backend, changes)


def pipeline(run: str | PathLike[str], ranker: str | PathLike[str] | None = None, device: str = "auto") -> "Pipeline":
    """Open a stored pipeline, or make one of a span reader's run and, optionally, a ranker's."""
    from qa_zoo.inference.pipeline import Pipeline

    model = load(run, device)
    if not isinstance(model, Pipeline):
        return Pipeline(model, load(ranker, device) if ranker else None)
    if ranker:
        raise InputError(f"{run} is a pipeline, tuned with the parts that it holds. Leave the ranker out.")
    return model


def library(
    run: str | PathLike[str],
    documents: str | PathLike[str],
    ranker: str | PathLike[str] | None = None,
    device: str = "auto",
) -> "Library":
    """Index a folder of documents, to `ask` questions of. The other arguments are those of `pipeline`."""
    from qa_zoo.inference.document_qa import Library

    return Library(pipeline(run, ranker, device), Path(documents).expanduser())


def train(*overrides: str, config_dir: str | PathLike[str] | None = None) -> "Run":
    """Do what the command line does with the same overrides, such as `"model=attention_sum", "seed=1"`.

    `config_dir` is a folder of your own config groups, as with `--config-dir`.
    """
    from qa_zoo.training.launch import from_overrides

    return from_overrides(overrides, Path(config_dir) if config_dir else None)


def build(*overrides: str, config_dir: str | PathLike[str] | None = None) -> tuple["Reader[Any]", "QaDataModule"]:
    """Make the LightningModule and the LightningDataModule that `train` would, for a Trainer of your own.

    The data is prepared, since the reader's vocabulary comes from it. The reader brings its optimiser and scheduler;
    all that a Trainer or a callback does, weight averaging included, is left to yours.
    """
    from qa_zoo.training.build import from_overrides

    return from_overrides(overrides, Path(config_dir) if config_dir else None)


def save(reader: "Reader[Any]", folder: str | PathLike[str]) -> None:
    """Store a reader as it stands, in a new folder that `load` and the commands open."""
    from qa_zoo.runs.model import save_model

    save_model(Path(folder).expanduser(), reader)
