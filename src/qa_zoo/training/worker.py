"""The program that each rank of a DDP job runs; see `launch._run_in_workers`."""

import json
import os
import signal
import sys
import threading
from pathlib import Path

from qa_zoo.errors import QaZooError
from qa_zoo.runs.folder import Run
from qa_zoo.training.launch import JOB_VARIABLE, record_failure, run_here
from qa_zoo.training.settings import is_first_process


def _stop_with_parent() -> None:
    """Wait for the parent's pipe to close, so that a killed parent leaves nothing training."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    """Run the job in the environment."""
    job = json.loads(os.environ[JOB_VARIABLE])
    run, first = Run(Path(job["config"]["run_dir"])), is_first_process()
    leads_node = "LOCAL_RANK" not in os.environ
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent passes Ctrl-C on as SIGTERM.
    try:
        run_here(job["config"], run, job["trusted"])
    except QaZooError as error:
        if first:
            record_failure(run, error)
        elif leads_node:
            print(f"error: {error}", file=sys.stderr)
        sys.exit(int(leads_node))  # If another rank failed, Lightning would kill its leader before that could say why.


if __name__ == "__main__":
    main()
