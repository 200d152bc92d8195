"""A job's life around its training: its folder, its status, and the processes that it runs in."""

import json
import os
import signal
import subprocess
import sys
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from qa_zoo import errors, options
from qa_zoo.config import overrides as typed
from qa_zoo.config.groups import Config, compose
from qa_zoo.config.settling import import_targets, settle_new, settle_resumed, target_modules
from qa_zoo.errors import InputError, QaZooError, StoppedError
from qa_zoo.runs import schemas
from qa_zoo.runs.files import misfit
from qa_zoo.runs.folder import Run
from qa_zoo.training.settings import TrainerSettings, is_first_process, launched_from_outside

JOB_VARIABLE = "QA_ZOO_JOB"


def fresh_name(*parts: str) -> str:
    """Make a folder name that sorts by time and that no other job will choose."""
    return "-".join([*parts, datetime.now().strftime("%Y%m%d-%H%M%S"), uuid.uuid4().hex[:4]])


def from_overrides(overrides: Sequence[str]) -> Run:
    """Start or resume the one run that some overrides describe."""
    overrides = typed.prepare(overrides)
    given = typed.parse(overrides)
    if "resume" in given and (folder := given["resume"].value()) is not None:
        run = Run.open(Path(str(folder)).expanduser())
        if "run_dir" in given and Path(str(given["run_dir"].value())).resolve() != run.path.resolve():
            raise InputError(f"resume= continues in {run.path}. Leave run_dir out, or use init_from={run.path}.")
        return _execute(settle_resumed(run, overrides), run, trusted=[])
    return start(compose(overrides), given)


def start(composed: Config, given: Collection[str], *, keep_refused: bool = False) -> Run:
    """Make a folder for a new run, and carry it out.

    Args:
        composed: From the user's own files and command line.
        given: The keys that the command line set.
        keep_refused: Whether to keep the folder of a run whose input was refused, as a sweep does to list it.
    """
    if reason := misfit(composed, schemas.JobConfig):
        raise InputError(f"The config cannot be used: {reason}.")
    path = composed["run_dir"] or Path("runs", fresh_name(composed["model"]["name"], composed["data"]["name"]))
    run = Run(Path(str(path)).expanduser())
    try:
        config = settle_new(composed, given) | {"run_dir": str(run.path)}
    except InputError as error:
        if keep_refused and is_first_process():
            record_failure(Run.create(run.path, composed), error)
        raise
    trusted = target_modules(composed)  # Not `config`, which may hold settings of someone else's run.
    requeued = int(os.environ.get("SLURM_RESTART_COUNT", "0")) or int(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"))
    if requeued and (run.path / "config.yaml").exists() and run.config() == config:
        return _execute(config, run, trusted)
    if is_first_process():
        Run.create(run.path, config)
    try:
        return _execute(config, run, trusted)
    except InputError:
        if is_first_process() and not keep_refused:
            run.discard_if_untrained()
        raise


def _execute(config: Config, run: Run, trusted: list[str]) -> Run:
    with _supervised(run, config):
        settings = options.call(TrainerSettings, "trainer", config["trainer"])
        if launched_from_outside() or settings.placement()["strategy"] == "auto":
            run_here(config, run, trusted)
        else:
            _run_in_workers(config, run, trusted)
    return run


def run_here(config: Config, run: Run, trusted: list[str]) -> None:
    """Carry out a job, or one rank's part of it, in this process."""
    from qa_zoo.training.job import Job

    import_targets(trusted)
    Job.from_config(config, run).run()


@contextmanager
def _supervised(run: Run, config: Config) -> Iterator[None]:
    """Hold the folder, and record how the job ends. A resumption that is refused leaves the run as it was."""
    if not is_first_process():
        yield
        return
    with run.exclusive():
        before, status = run.config(), run.status()
        run.write_config(config)
        run.record(state="running", error=None)
        try:
            yield
        except BaseException as error:
            with suppress(QaZooError):  # A full disk must not hide the error that it caused.
                if isinstance(error, InputError) and run.checkpoint.exists():
                    run.write_config(before)
                    run.record(**status)
                else:
                    record_failure(run, error)
            raise


def record_failure(run: Run, error: BaseException) -> None:
    """Note in the run's status what ended it."""
    stopped = isinstance(error, StoppedError | KeyboardInterrupt)
    run.record(state="stopped" if stopped else "failed", error=str(error), error_type=type(error).__name__)


def _run_in_workers(config: Config, run: Run, trusted: list[str]) -> None:
    """Give DDP a fresh process that knows only this job.

    Lightning starts the other ranks by repeating its process's command line. Ours would have each of them make a
    folder of its own, or run a whole sweep.
    """
    environment = os.environ | {JOB_VARIABLE: json.dumps({"config": config, "trusted": trusted})}
    environment.pop("SLURM_NTASKS", None)  # Even if it is 1, Lightning would leave it to Slurm to start the ranks.
    with subprocess.Popen(
        [sys.executable, "-m", "qa_zoo.training.worker"], env=environment, stdin=subprocess.PIPE
    ) as worker:
        handlers = {n: signal.signal(n, lambda *_: worker.terminate()) for n in (signal.SIGINT, signal.SIGTERM)}
        try:
            code = worker.wait()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
    if code == -signal.SIGTERM:
        raise StoppedError(f"Stopped. Continue with resume={run.path}")
    if code:
        status = run.status() if is_first_process() else {}
        kind = getattr(errors, str(status.get("error_type")), QaZooError)
        raise kind(status.get("error") or f"A rank ended with status {code}; see its output above.")
