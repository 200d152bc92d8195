"""Opening a stored model of any kind."""

from pathlib import Path
from typing import get_args

from qa_zoo.config.hub import locate_model
from qa_zoo.devices import choose_device
from qa_zoo.errors import InputError
from qa_zoo.inference.entailment import Entailment
from qa_zoo.inference.pipeline import Pipeline, Weights
from qa_zoo.inference.predictor import Ensemble, Model, SingleModel
from qa_zoo.layers.backend import Backend
from qa_zoo.layers.hardware import reuse_freed_memory
from qa_zoo.options import Node
from qa_zoo.runs.folder import read_description

READER, RANKER, ENTAILMENT = "reader", "ranker", "entailment"


def load_model(path: Path, device: str = "auto", backend: Backend = "tuned", changes: Node | None = None) -> Model:
    """Open a run's model, with any `changes` to the settings that its reader lets one adjust."""
    if backend not in get_args(Backend):
        raise InputError(f"There is no back end {backend}. Choose from: {', '.join(get_args(Backend))}.")
    description = read_description(folder := locate_model(path))
    reuse_freed_memory()
    if "pipeline" in description:
        weights = Weights(**description["pipeline"])
        return Pipeline(
            load_model(folder / READER, device, backend, changes),
            load_model(folder / RANKER, device, backend) if weights.ranker else None,
            Entailment(str(folder / ENTAILMENT), choose_device(device)) if weights.entailment else None,
            weights,
        )
    if "members" in description:
        return Ensemble([SingleModel(folder / str(n), device, backend, changes) for n in range(description["members"])])
    return SingleModel(folder, device, backend, changes)
