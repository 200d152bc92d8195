"""Training, once or as a sweep, through Hydra's own command line."""

import os
import sys
import traceback
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from hydra.core.utils import setup_globals
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from qa_zoo.cli import printing
from qa_zoo.config import overrides as typed
from qa_zoo.config.groups import CONF, hydra_errors, resolved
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
    flags: list[str] = []
    typed_in: list[str] = []
    for before, word in pairwise(["", *arguments]):
        (flags if word.startswith("-") or before in _FLAGS_WITH_VALUES else typed_in).append(word)
    multirun = bool({"-m", "--multirun"} & set(flags)) or any(word.startswith("sweep=") for word in typed_in)
    overrides = typed.prepare(typed_in, multirun=multirun)
    given = typed.parse(overrides)

    if "resume" in given and given["resume"].value() is not None:
        if flags:
            raise InputError(f"resume= continues one run, and does not go with {flags[0]}.")
        _announce(launch.from_overrides(typed_in))
        return
    if multirun and "LOCAL_RANK" in os.environ:
        raise InputError("torchrun would run the sweep once for each rank. Use -m with trainer=ddp instead.")

    sweep = _sweep_folder(given, multirun)
    if multirun:
        sweep.mkdir(parents=True, exist_ok=True)  # Optuna opens its study there before Hydra has made it.
    overrides = [override for override in overrides if not override.startswith("hydra.sweep.dir=")]
    try:
        single = _through_hydra([*overrides, f"hydra.sweep.dir={typed.quoted(sweep)}", *flags])
    except ValueError:
        if any(sweep.rglob("metrics.json")) or not any(sweep.rglob("config.yaml")):
            raise
        single = None  # Optuna looked for its best trial, but all had failed. The summary says why.
    if single:
        _announce(launch.start(resolved(single), given))
    elif any(sweep.rglob("config.yaml")):
        _summarise(sweep)


def _sweep_folder(given: dict[str, Override], multirun: bool) -> Path:
    """Settle where a sweep goes, and check it now: Hydra writes there before any code of ours runs."""
    if "hydra.sweep.subdir" in given and "${" not in str(given["hydra.sweep.subdir"].value()):
        raise InputError("hydra.sweep.subdir would give every job the same folder. Put ${hydra.job.num} in it.")
    keys = ("hydra.sweep.dir", "run_dir") if multirun else ("hydra.sweep.dir",)
    named = next((given[key].value() for key in keys if key in given and given[key].value()), None)
    setup_globals()  # Hydra's `${now:...}`
    folder = resolved(OmegaConf.create({"dir": str(named or Path("sweeps", launch.fresh_name()))}))["dir"]
    check_vacant(sweep := Path(folder).expanduser())
    return sweep


def _through_hydra(arguments: list[str]) -> DictConfig | None:
    """Let Hydra run a sweep or answer one of its flags. For a single run, just take the config that it composes."""
    single = []

    def task(composed: DictConfig) -> float | None:
        if HydraConfig.get().mode == RunMode.MULTIRUN:
            return sweep_job(composed)
        single.append(composed)
        return None

    with (
        hydra_errors(),
        patch.object(sys, "argv", [sys.argv[0], *arguments]),
        patch.dict(os.environ, HYDRA_FULL_ERROR="1"),  # Raise, and leave the message to us.
    ):
        hydra.main(str(CONF), "config", version_base="1.3")(task)()
    return single[0] if single else None


def sweep_job(composed: DictConfig) -> float | None:
    """Carry out one job of a sweep. Give its validation score or, so that the others go on, `None`.

    The score is negated if the sweeper would otherwise seek the worst.
    """
    settings = HydraConfig.get()
    config = resolved(composed)
    config["run_dir"] = str(Path(settings.sweep.dir, settings.sweep.subdir))
    if config.get("logger", {}).get("group", "") is None:
        config["logger"]["group"] = Path(settings.sweep.dir).name
    if not settings.sweeper["_target_"].endswith("BasicSweeper"):
        config["score_test"] = False  # A search must never see the test split.
    console.print(f"\nJob {config['run_dir']}: {' '.join(settings.overrides.task)}")
    try:
        run = launch.start(config, typed.parse(settings.overrides.task), keep_refused=True)
        score = next(iter(run.metrics().get("validation", {}).values()), None)
        maximises = "minimize" not in str(settings.sweeper.get("direction"))
        return score if score is None or maximises == run.status()["higher_is_better"] else -score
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
    from qa_zoo.analysis.comparison import compare_or_list

    runs = Run.find([sweep])
    printing.comparison(result := compare_or_list(runs))
    print(f"Saved in {sweep}")
    if result.unfinished:
        raise QaZooError(f"{len(result.unfinished)} of the sweep's {len(runs)} jobs did not finish.")
