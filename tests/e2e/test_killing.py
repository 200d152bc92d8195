import os
import signal
from pathlib import Path

import pytest

from qa_zoo.runs.folder import Run
from tests.e2e.processes import run_command, started, wait_until
from tests.helpers import assert_identical, snapshot, tiny, train

pytestmark = pytest.mark.slow

SETTINGS = [
    "data.train_size=20000",
    "trainer.max_steps=150",
    "trainer.val_check_interval=40",
    "trainer.checkpoint_minutes=0",
    "trainer.accumulate_grad_batches=2",
    "scheduler=cosine",
]


def test_a_run_killed_again_and_again_ends_as_one_that_never_was(monkeypatch):
    unbroken = train("unbroken", *SETTINGS)
    monkeypatch.setenv("QA_ZOO_CACHE", "cache")
    moments = [
        lambda: Path("run/config.yaml").exists(),
        lambda: any(Path("cache").glob("*train*.partial/passage.values")),
        lambda: Path("run/checkpoints/last.ckpt").exists() and Path("run/checkpoints/.last.ckpt.partial").exists(),
        lambda: Path("run/model/weights.safetensors").exists(),
        lambda: "\n80,validation" in Path("run/curves.csv").read_text(),
    ]
    arguments = tiny(*SETTINGS, "run_dir=run")
    for moment in moments:
        with started(*arguments) as process:
            wait_until(moment)
            process.kill()
            assert process.wait() == -signal.SIGKILL
        arguments = ["resume=run"]
    run_command(*arguments)
    assert_identical(Run(Path("run")), unbroken)
    assert list(snapshot("run/predictions").values()) == list(snapshot("unbroken/predictions").values())


@pytest.mark.parametrize("devices", [1, 2])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_the_whole_group_saves_and_says_how_to_go_on(number, devices):
    endless = tiny(
        "trainer.max_epochs=null", "trainer.val_check_interval=1000000", f"trainer.devices={devices}", "run_dir=run"
    )
    with started(*endless, start_new_session=True) as process:
        wait_until(Path("run/curves.csv").exists)
        os.killpg(process.pid, number)
        message = process.communicate(timeout=60)[1]
    assert (process.returncode, "resume=run" in message, "Traceback" in message) == (130, True, False), message
    assert Run(Path("run")).checkpoint.exists()


def test_ranks_do_not_outlive_a_killed_parent():
    with started(*tiny("trainer.max_epochs=null", "trainer.devices=2", "run_dir=run")) as process:
        wait_until(Path("run/curves.csv").exists)
        ranks = process.children(recursive=True)
        process.kill()
        wait_until(lambda: not any(rank.is_running() and rank.status() != "zombie" for rank in ranks), 60)
    assert len(ranks) == 2
    assert Run(Path("run")).status()["state"] == "stopped"
