"""Starting a DDP job's ranks. As a program, this is what each rank runs.

Lightning starts the other ranks by repeating its process's command line. Ours would have each of them make a folder of
its own, or run a whole sweep. So the job goes to a fresh process that knows nothing else.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from qa_zoo import errors
from qa_zoo.cluster import is_first_process
from qa_zoo.config.compose import Config
from qa_zoo.errors import QaZooError, StoppedError
from qa_zoo.runs.folder import Run
from qa_zoo.signals import handled

_JOB_VARIABLE = "QA_ZOO_JOB"


def train_in_workers(config: Config, run: Run, modules: list[str]) -> None:
    """Carry out a job in processes of its own, which import `modules` first. Their error is raised here."""
    environment = os.environ | {_JOB_VARIABLE: json.dumps({"config": config, "modules": modules})}
    environment.pop("SLURM_NTASKS", None)  # Even if it is 1, Lightning would leave it to Slurm to start the ranks.
    with (
        subprocess.Popen([sys.executable, "-m", __name__], env=environment, stdin=subprocess.PIPE) as worker,
        handled(lambda *_: worker.terminate(), signal.SIGINT, signal.SIGTERM),
    ):
        code = worker.wait()
    if code == -signal.SIGTERM:
        raise StoppedError(f"Stopped. Continue with resume={run.path}")
    if code:
        status = run.status() if is_first_process() else {}
        kind = getattr(errors, str(status.get("error_type")), QaZooError)
        raise kind(status.get("error") or f"A rank ended with status {code}; see its output above.")


def _stop_with_parent() -> None:
    """Wait for the parent's pipe to close, so that a killed parent leaves nothing training."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _worker() -> None:
    from qa_zoo.training.train import train

    job = json.loads(os.environ[_JOB_VARIABLE])
    run, first = Run(Path(job["config"]["run_dir"])), is_first_process()
    leads_node = "LOCAL_RANK" not in os.environ
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    try:
        train(job["config"], run, job["modules"])
    except QaZooError as error:
        if first:
            run.record_failure(error)
        elif leads_node:
            print(f"error: {error}", file=sys.stderr)
        sys.exit(int(leads_node))  # If another rank failed, Lightning would kill its leader before that could say why.


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent passes Ctrl-C on as SIGTERM.
    _worker()
