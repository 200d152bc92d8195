"""A job's life around its training: its folder, its status, and the processes that it runs in."""

import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from qa_zoo.cluster import is_first_process, is_restarted, launched_from_outside
from qa_zoo.config import overrides as typed
from qa_zoo.config.compose import Config, compose
from qa_zoo.config.resolve import check_composed, settle_new, settle_resumed, target_modules
from qa_zoo.devices import Placement
from qa_zoo.errors import InputError, QaZooError
from qa_zoo.runs.files import write_whole
from qa_zoo.runs.folder import Run
from qa_zoo.signals import sigterm_as_interrupt, stop_before_requeue
from qa_zoo.training.ddp import train_in_workers


def fresh_name(*parts: str) -> str:
    """Make a folder name that sorts by time and that no other job will choose."""
    return "-".join([*parts, datetime.now().strftime("%Y%m%d-%H%M%S"), uuid.uuid4().hex[:4]])


def from_overrides(overrides: Sequence[str], config_dir: Path | None = None, modules: Sequence[str] = ()) -> Run:
    """Start or resume the one run that some overrides describe. `modules` hold classes of the user's own."""
    overrides = typed.prepare(overrides)
    given = typed.parse(overrides)
    if "resume" not in given or given["resume"].value() is None:
        return start(compose(overrides, config_dir), given, modules)
    run = Run.open(Path(str(given["resume"].value())).expanduser())
    if "run_dir" in given and Path(str(given["run_dir"].value())).resolve() != run.path.resolve():
        raise InputError(f"resume= continues in {run.path}. Leave run_dir out, or use init_from={run.path}.")
    typed_targets = target_modules({key: override.value() for key, override in given.items()})
    return _execute(settle_resumed(run, overrides), run, [*modules, *typed_targets])


def start(composed: Config, given: Collection[str], modules: Sequence[str] = (), *, in_sweep: bool = False) -> Run:
    """Make a folder for a new run, and carry it out.

    Args:
        composed: From the user's own files and command line.
        given: The keys that the command line set.
        modules: Imported, beside those that `composed` names.
        in_sweep: Whether the folder is this job's alone. It is then kept if the input is refused, so that the sweep
            lists it, and resumed if the launcher starts the job again.
    """
    check_composed(composed)
    path = composed["run_dir"] or Path("runs", fresh_name(composed["model"]["name"], composed["data"]["name"]))
    run = Run(Path(str(path)).expanduser())
    try:
        config = settle_new(composed, given) | {"run_dir": str(run.path)}
    except InputError as error:
        if in_sweep and is_first_process():
            Run.create(run.path, composed).record_failure(error)
        raise
    modules = [*modules, *target_modules(composed)]  # Not `config`, which may hold settings of someone else's run.
    if (in_sweep or is_restarted()) and (run.path / "config.yaml").exists() and run.config() == config:
        return _execute(config, run, modules)
    if is_first_process():
        Run.create(run.path, config)
    try:
        return _execute(config, run, modules)
    except InputError:
        if is_first_process() and not in_sweep:
            run.discard_if_untrained()
        raise


def _execute(config: Config, run: Run, modules: list[str]) -> Run:
    with stop_before_requeue(), sigterm_as_interrupt(), _supervised(run, config):
        try:
            if launched_from_outside() or not Placement.of(config["trainer"]).is_distributed():
                from qa_zoo.training.train import train

                train(config, run, modules)
            else:
                train_in_workers(config, run, modules)
        except KeyboardInterrupt as error:
            raise KeyboardInterrupt(f"Stopped. Continue with resume={run.path}") from error
    return run


@contextmanager
def _supervised(run: Run, config: Config) -> Iterator[None]:
    """Hold the folder, and record how the job ends. A resumption that is refused leaves the run as it was."""
    if not is_first_process():
        yield
        return
    with run.exclusive():
        before = {path: path.read_bytes() for name in ("config.yaml", "status.json") for path in run.path.glob(name)}
        is_resumed = run.checkpoint.exists()
        try:
            run.write_config(config)
            run.record(state="running", error=None)
            yield
        except BaseException as error:
            with suppress(QaZooError):  # A full disk must not hide the error that it caused.
                if isinstance(error, InputError) and is_resumed:
                    for path, content in before.items():
                        write_whole(path, content)
                else:
                    run.record_failure(error)
            raise
