"""Slurm, by the variables and the signal that it would give."""

import os
import signal
from pathlib import Path

import pytest
import torch

from qa_zoo.devices import Placement
from qa_zoo.errors import InputError
from qa_zoo.runs.folder import Run
from tests.e2e.processes import free_port, started, wait_until
from tests.helpers import assert_identical, last_weights, tiny, train

EXACT = ["model.dropout=0", "trainer.precision=32", "trainer.max_steps=4", "optimizer=sgd"]


def allocation(tasks, number=0):
    places = {"NTASKS": tasks, "PROCID": number, "LOCALID": number, "NODEID": 0, "NNODES": 1, "JOB_ID": 7}
    return {f"SLURM_{name}": str(value) for name, value in places.items()} | {"SLURM_JOB_NAME": "job"}


@pytest.mark.slow
def test_sruns_tasks_are_one_job_though_the_command_asks_for_one_device():
    step = os.environ | {"SLURM_STEP_ID": "0", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    with (
        started(*tiny(*EXACT), env=step | allocation(2, 0)) as first,
        started(*tiny(*EXACT), env=step | allocation(2, 1)) as second,
    ):
        messages = [task.communicate(timeout=200)[1] for task in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), messages
    (run,) = Run.find([Path("runs")])
    assert "test" in run.metrics()
    torch.testing.assert_close(last_weights(run), last_weights(train("alone", *EXACT)))


def test_a_batch_script_without_srun_is_one_process(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | allocation(4))
    assert train("run", *EXACT).metrics()["train"]["steps"] == 4


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        (allocation(2) | {"SLURM_STEP_ID": "0"}, "--gpus-per-node"),
        (allocation(3) | {"SLURM_STEP_ID": "0", "SLURM_NNODES": "2"}, "--ntasks-per-node"),
        (allocation(2, 1), "one srun"),
    ],
)
def test_tasks_that_cannot_be_one_job_are_refused(monkeypatch, variables, advice):
    monkeypatch.setattr(os, "environ", os.environ | variables)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(InputError, match=advice):
        Placement.of({"accelerator": "cuda", "devices": 1, "num_nodes": 1, "strategy": "auto"}).arguments()


@pytest.mark.slow
def test_submitits_warning_saves_requeues_and_resumes():
    settings = ["data.train_size=2000", "trainer.max_steps=400", "trainer.val_check_interval=1000"]
    launcher = ["hydra/launcher=submitit_local", "hydra.sweep.dir=sweep"]
    with started("-m", *tiny(*settings), *launcher) as process:
        wait_until(Path("sweep/0/curves.csv").exists)
        process.children(recursive=True)[-1].send_signal(signal.SIGUSR2)
        message = process.communicate(timeout=200)[1]
    assert process.returncode == 0, message
    logs = "".join(path.read_text() for path in Path("sweep/.submitit").rglob("*_log.*"))
    assert logs.count("Training gated_attention") == 2
    assert_identical(Run(Path("sweep/0")), train("unbroken", *settings))
