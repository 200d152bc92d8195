"""The classic neural readers in one framework. Importing this module imports nothing heavy."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from qa_zoo.errors import InputError, QaZooError

if TYPE_CHECKING:
    from qa_zoo.inference.library import Library
    from qa_zoo.inference.model import Model
    from qa_zoo.inference.pipeline import Pipeline
    from qa_zoo.runs.folder import Run

__all__ = ["InputError", "QaZooError", "library", "load", "pipeline", "train"]


def load(
    run: str | PathLike[str],
    device: str = "auto",
    backend: Literal["tuned", "stock"] = "tuned",
    changes: Mapping[str, Any] | None = None,
) -> "Model":
    """Open a run, an ensemble, a pipeline or just its `model/` folder, ready to answer questions.

    Args:
        run: The folder.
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
    """Index a folder of text files, to `ask` questions of. The other arguments are those of `pipeline`."""
    from qa_zoo.inference.library import Library

    return Library(pipeline(run, ranker, device), Path(documents).expanduser())


def train(*overrides: str) -> "Run":
    """Do what the command line does with the same overrides, such as `"model=attention_sum", "seed=1"`."""
    from qa_zoo.training.launch import from_overrides

    return from_overrides(overrides)
