"""Every reader on a real GPU."""

import math

import pytest
import torch

import qa_zoo
from qa_zoo.runs.model import is_trainable
from tests.helpers import logged
from tests.readers.brief import CONFIGS, RECURRENT, brief, shortest
from tests.readers.families import family_of

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("model", CONFIGS)
def test_it_trains_from_graphs_and_answers_as_on_the_cpu(model, tiny_transformers, monkeypatch, caplog):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    overrides = family_of(model).completed([f"model={model}"], tiny_transformers)
    run = qa_zoo.train(*brief(model, overrides), "trainer=gpu", "run_dir=run")
    losses = logged(run, "train/loss")
    assert len(losses) == (3 if is_trainable(CONFIGS[model]) else 0)
    assert all(map(math.isfinite, losses))
    if model in RECURRENT:
        assert replays, caplog.text
        assert "slower recurrent layer" not in caplog.text

    examples = shortest(model, overrides)
    on_gpu, on_cpu = qa_zoo.load("run", "cuda"), qa_zoo.load("run", "cpu")
    found = [explanation.prediction.probability for explanation in on_gpu.explanations(examples)]
    assert found == pytest.approx([prediction.probability for prediction in on_cpu.predict(examples)], abs=1e-3)
