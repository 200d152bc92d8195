"""The classic neural readers in one framework. Importing this module imports nothing heavy."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from qa_zoo.errors import InputError, QaZooError

if TYPE_CHECKING:
    from qa_zoo.inference.model import Model
    from qa_zoo.runs.folder import Run

__all__ = ["InputError", "QaZooError", "load", "train"]


def load(run: str | PathLike[str], device: str = "auto", backend: Literal["tuned", "stock"] = "tuned") -> "Model":
    """Open a run, an ensemble or just its `model/` folder, ready to answer questions.

    Args:
        run: The folder.
        device: A PyTorch device, or `auto` for a GPU if there is one.
        backend: `stock` uses PyTorch's own recurrent layers.
    """
    from qa_zoo.inference.model import load_model

    return load_model(Path(run).expanduser(), device, backend)


def train(*overrides: str) -> "Run":
    """Do what the command line does with the same overrides, such as `"model=attention_sum", "seed=1"`."""
    from qa_zoo.training.launch import from_overrides

    return from_overrides(overrides)
