"""Training, once or as a sweep, through Hydra's own command line."""

import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from qa_zoo.cli import printing
from qa_zoo.config import overrides as typed
from qa_zoo.config.groups import CONF, hydra_errors, resolved
from qa_zoo.config.settling import settle_new
from qa_zoo.errors import InputError, QaZooError, StoppedError
from qa_zoo.runs.folder import Run, check_vacant
from qa_zoo.terminal import console
from qa_zoo.training import launch
from qa_zoo.training.settings import is_first_process

_FLAGS_WITH_VALUES = {
    "-c", "--cfg", "-p", "--package", "-i", "--info",
    "-cp", "--config-path", "-cn", "--config-name", "-cd", "--config-dir",
}  # fmt: skip


def main(arguments: Sequence[str]) -> None:
    """Train what the arguments describe, and print its results."""
    is_flag = [
        word.startswith("-") or before in _FLAGS_WITH_VALUES
        for before, word in zip(["", *arguments], arguments, strict=False)
    ]
    flags = [word for word, flag in zip(arguments, is_flag, strict=True) if flag]
    typed_in = [word for word, flag in zip(arguments, is_flag, strict=True) if not flag]
    multirun = bool({"-m", "--multirun"} & set(flags)) or any(word.startswith("sweep=") for word in typed_in)
    overrides = typed.prepare(typed_in, multirun=multirun)
    given = typed.parse(overrides)

    if "resume" in given and given["resume"].value() is not None:
        if flags:
            raise InputError(f"resume= continues one run, and does not go with {flags[0]}.")
        _announce(launch.from_overrides(typed_in))
        return

    keys = ("hydra.sweep.dir", "run_dir") if multirun else ("hydra.sweep.dir",)
    named = next((given[key].value() for key in keys if key in given and given[key].value()), None)
    sweep = Path(str(named or Path("sweeps", launch.fresh_name()))).expanduser()
    check_vacant(sweep)  # Hydra writes there before any code of ours runs.
    if multirun:
        sweep.mkdir(parents=True, exist_ok=True)  # Optuna opens its study there before Hydra has made it.
    overrides = [override for override in overrides if not override.startswith("hydra.sweep.dir=")]
    command_line = [sys.argv[0], *overrides, f"hydra.sweep.dir={typed.quoted(sweep)}", *flags]
    try:
        with hydra_errors(), patch.object(sys, "argv", command_line), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
            hydra.main(str(CONF), "config", version_base="1.3")(job)()
    except ValueError as error:
        if "No trials are completed" not in str(error):  # Optuna's word for it; the summary says why they failed.
            raise
    if any(sweep.rglob("config.yaml")):
        _summarise(sweep)


def job(composed: DictConfig) -> float | None:
    """Carry out one of Hydra's jobs. In a sweep, give the validation score, or `None` so that the others go on."""
    settings = HydraConfig.get()
    config = settle_new(resolved(composed), typed.parse(settings.overrides.task))
    if settings.mode == RunMode.RUN:
        _announce(launch.start(config))
        return None
    if "LOCAL_RANK" in os.environ:
        sys.exit("error: torchrun would run the sweep once for each rank. Use -m with trainer=ddp instead.")

    folder = Path(settings.sweep.dir, settings.sweep.subdir)
    config["run_dir"] = str(folder)
    if config["logger"].get("group", "") is None:
        config["logger"]["group"] = Path(settings.sweep.dir).name
    if not settings.sweeper["_target_"].endswith("BasicSweeper"):
        config["score_test"] = False  # A search must never see the test split.
    console.print(f"\nJob {folder}: {' '.join(settings.overrides.task)}")
    try:
        return next(iter(launch.start(config, keep_refused=True).metrics().get("validation", {}).values()), None)
    except StoppedError as error:
        raise KeyboardInterrupt(str(error)) from error  # Hydra would take any `Exception` as the end of one job.
    except QaZooError as error:
        console.print(f"error: {error}")
    except Exception:
        traceback.print_exc()
    return None


def _announce(run: Run) -> None:
    if is_first_process():
        printing.finished(run)


def _summarise(sweep: Path) -> None:
    from qa_zoo.analysis.comparison import DifferentDataError, compare

    runs = Run.find([sweep])
    try:
        result = compare(runs)
    except DifferentDataError:
        result = compare(runs, rank=False)
    printing.comparison(result)
    print(f"Saved in {sweep}")
    if result.unfinished:
        raise QaZooError(f"{len(result.unfinished)} of the sweep's {len(runs)} jobs did not finish.")
