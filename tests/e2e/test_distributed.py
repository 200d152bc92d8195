import atexit
import json
import os
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from pytorch_lightning import Callback

import qa_zoo
from qa_zoo.data.sources.stories import Stories
from qa_zoo.readers.cloze.gated_attention import GatedAttentionReader
from qa_zoo.runs.folder import Run
from tests.e2e.processes import free_port, run_command, started
from tests.helpers import ROOT, last_weights, tiny, train
from tests.pretend_cuda.graphs import PretendGraph, replay_on_the_cpu

pytestmark = pytest.mark.slow

# 33 examples leave one for an epoch's last step, and so none for the second rank.
EXACT = [
    "model.dropout=0",
    "trainer.precision=32",
    "data.train_size=33",
    "data.evaluation_size=301",
    "trainer.max_steps=10",
    "optimizer=sgd",
]
TWO = ["trainer=ddp", "trainer.accelerator=cpu", "trainer.devices=2"]
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]


def note(name, *words):
    with Path(name).open("a") as stream:
        stream.write("".join(f"{word}\n" for word in words))


@dataclass
class WatchedStories(Stories):
    def examples(self, split, tally):
        note("prepared.txt", split)
        return super().examples(split, tally)

    def __post_init__(self):
        atexit.register(note_threads)  # It runs after the handlers that training adds.


def note_threads():
    note("threads.txt", *(path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")))


class WatchedReader(GatedAttentionReader):
    def training_step(self, batches, batch_idx):
        note(
            f"epoch{self.current_epoch}.txt", *(e.id for batch in batches if batch.weight for e in batch.rows.examples)
        )
        note("ranks.txt", self.global_rank)
        return super().training_step(batches, batch_idx)


def assert_same_result(run, alone):
    torch.testing.assert_close(last_weights(run), last_weights(alone))
    assert {**run.metrics(), "train": None} == {**alone.metrics(), "train": None}
    assert len(run.predictions("validation").read_text().splitlines()) == 301


@pytest.mark.parametrize("launcher", ["lightning", "torchrun", "one Slurm task"])
def test_two_ranks_train_and_score_as_one_does(launcher):
    watched = [f"data._target_={__name__}.WatchedStories", f"model._target_={__name__}.WatchedReader"]
    arguments = tiny(*EXACT, *TWO, *watched, "data.batch_size=4", "trainer.accumulate_grad_batches=2")
    environment = os.environ | {"PYTHONPATH": str(ROOT), "QA_ZOO_CACHE": "cache"}
    if launcher == "one Slurm task":
        environment |= dict.fromkeys(["SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID"], "0") | {"SLURM_NTASKS": "1"}
    start = [*TORCHRUN, f"--master-port={free_port()}"] if launcher == "torchrun" else [sys.executable]
    result = run_command("-m", "qa_zoo", *arguments, command=start, env=environment)

    (run,) = Run.find([Path("runs")])
    assert result.stdout.count("Saved in") == 1
    assert_same_result(run, train("alone", *EXACT))
    assert sorted(Path("prepared.txt").read_text().split()) == ["test", "train", "validation"]
    assert Counter(Path("ranks.txt").read_text().split()) == {"0": 20, "1": 20}
    assert "gloo" not in Path("threads.txt").read_text()
    for epoch in (0, 1):
        assert sorted(Path(f"epoch{epoch}.txt").read_text().split()) == sorted(f"train-{n + 1}" for n in range(33))


class CountsExchanges(Callback):
    """Notes each step's collective operations, but for DDP's own all-reduce of the gradients, which is made in C++."""

    def on_train_start(self, trainer, reader):
        def noted(operation):
            return lambda *args, **kwargs: note("exchanges.txt", trainer.global_step) or operation(*args, **kwargs)

        for name in ("all_reduce", "broadcast", "barrier", "broadcast_object_list", "_broadcast_coalesced"):
            setattr(torch.distributed, name, noted(getattr(torch.distributed, name)))


class ReplayedReader(GatedAttentionReader):
    """A reader that the stand-in for CUDA graphs can record, which it cannot do with Numba's kernels."""

    def on_train_start(self):
        if self.trainer.world_size > 1:
            replay_on_the_cpu(pytest.MonkeyPatch())
        super().on_train_start()

    def on_train_end(self):
        note("replays.txt", PretendGraph.replays)
        super().on_train_end()

    def loss(self, batch):
        vectors = self.embedder(batch.passage)[:, :8]
        return (vectors - 1).square().mean() + 1e-3 * sum(parameter.square().sum() for parameter in self.parameters())


def test_graphs_are_replayed_under_ddp_and_an_ordinary_step_exchanges_only_gradients():
    settings = [*EXACT[:-2], "optimizer=sgd", "trainer.max_steps=45", "trainer.val_check_interval=100"]
    settings += ["data.train_size=32", f"model._target_={__name__}.ReplayedReader"]
    settings.remove("data.train_size=33")
    counted = [*TWO, f"+callbacks.count._target_={__name__}.CountsExchanges", "run_dir=run"]
    run_command(*tiny(*settings, *counted), env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert min(map(int, Path("replays.txt").read_text().split())) > 30
    assert len(set(Path("exchanges.txt").read_text().split())) < 20
    torch.testing.assert_close(last_weights(Run(Path("run"))), last_weights(train("alone", *settings)))


def test_a_run_resumes_on_another_number_of_devices():
    run = train("run", *EXACT[:-2], "optimizer=sgd", "trainer.max_steps=3")
    run_command("resume=run", *TWO, "trainer.max_steps=7")
    qa_zoo.train("resume=run", "trainer=cpu", "trainer.max_steps=10")
    torch.testing.assert_close(last_weights(run), last_weights(train("alone", *EXACT)))


@pytest.mark.parametrize("second_seed", [0, 1])
def test_two_nodes_train_together_unless_their_settings_differ(second_seed):
    cluster = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    arguments = tiny(*EXACT, "trainer.num_nodes=2", "run_dir=run")
    with (
        started(*arguments, env=cluster | {"NODE_RANK": "0"}) as first,
        started(*arguments, f"seed={second_seed}", env=cluster | {"NODE_RANK": "1"}) as second,
    ):
        messages = [node.communicate(timeout=200)[1] for node in (first, second)]
    assert (first.returncode, second.returncode) == (second_seed, second_seed), messages
    if second_seed:
        assert "different settings" in messages[0]
    else:
        assert_same_result(Run(Path("run")), train("alone", *EXACT))


def test_a_multirun_with_ddp(cli):
    run_command("-m", *tiny(*EXACT, *TWO, "seed=0,1", "hydra.sweep.dir=sweep"))
    assert sorted(path.name for path in Path().iterdir()) == ["sweep"]
    assert json.loads(cli("compare", "sweep", "--json").out)["groups"][0]["runs"] == 2
    assert_same_result(Run(Path("sweep/1")), train("alone", *EXACT, "seed=1"))


def test_bad_input_under_ddp_is_said_once(cli):
    with started(*tiny(*TWO, "model.hidden=0", "run_dir=run")) as process:
        message = process.communicate(timeout=100)[1]
    assert (process.returncode, message.count("model.hidden=0"), Path("run").exists()) == (1, 1, False)


@pytest.mark.parametrize(
    "launcher", [["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"], ["hydra/launcher=submitit_local"]]
)
def test_hydras_launchers(launcher):
    result = run_command("-m", *tiny("seed=0,1", "trainer.max_steps=2", "hydra.sweep.dir=sweep"), *launcher)
    assert [run.status()["state"] for run in Run.find([Path("sweep")])] == ["finished"] * 2
    assert "±" in result.stdout
