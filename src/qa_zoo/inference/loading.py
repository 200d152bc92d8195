"""Opening a stored model of any kind."""

from pathlib import Path

import torch

from qa_zoo.errors import InputError
from qa_zoo.inference.entailment import Entailment
from qa_zoo.inference.model import Ensemble, Model, SingleModel
from qa_zoo.inference.pipeline import Pipeline, Weights
from qa_zoo.layers.backend import Backend
from qa_zoo.layers.hardware import reuse_freed_memory
from qa_zoo.options import Node
from qa_zoo.runs.folder import DESCRIPTION, find_model, read_mapping

READER, RANKER, ENTAILMENT = "reader", "ranker", "entailment"


def choose_device(device: str) -> torch.device:
    """Read `auto` as a GPU if there is one."""
    return torch.device(("cuda" if torch.cuda.is_available() else "cpu") if device == "auto" else device)


def load_model(path: Path, device: str = "auto", backend: Backend = "tuned", changes: Node | None = None) -> Model:
    """Open a run's model, with any `changes` to the settings that its reader lets one adjust."""
    folder = find_model(path)
    description = read_mapping(folder / DESCRIPTION)
    reuse_freed_memory()
    if "pipeline" not in description:
        return (Ensemble if "members" in description else SingleModel)(folder, choose_device(device), backend, changes)
    try:
        weights = Weights(**{key: float(value) for key, value in description["pipeline"].items()})
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"The pipeline in {folder} is damaged ({error}).") from error
    pipeline = Pipeline(
        load_model(folder / READER, device, backend, changes),
        load_model(folder / RANKER, device, backend) if weights.ranker else None,
        Entailment(str(folder / ENTAILMENT), choose_device(device)) if weights.entailment else None,
        weights,
    )
    pipeline.description = description
    return pipeline
