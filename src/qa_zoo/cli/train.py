"""Training, once or as a sweep, through Hydra's own command line."""

import os
import traceback
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.utils import _run_hydra, get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from hydra.core.utils import setup_globals
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from qa_zoo.cli import printing
from qa_zoo.cluster import is_first_process
from qa_zoo.config import overrides as typed
from qa_zoo.config.compose import CONF, hydra_errors, resolved
from qa_zoo.errors import InputError, QaZooError, StoppedError
from qa_zoo.runs.folder import Run, check_vacant
from qa_zoo.terminal import console
from qa_zoo.training import launch


def main(arguments: Sequence[str], commands: Callable[[], list[str]]) -> None:
    """Train what the arguments describe, and print its results. The shell's completion also offers the `commands`."""
    parser = get_args_parser()
    parser.prog = "python -m qa_zoo"
    parser.add_argument("--import", dest="modules", action="append", default=[], metavar="MODULE")
    flags = parser.parse_intermixed_args(arguments)
    if flags.shell_completion:
        _complete(flags, commands())
        return
    typed_in = flags.overrides
    is_sweep = flags.multirun or any(word.startswith("sweep=") or word == "hydra.mode=MULTIRUN" for word in typed_in)
    overrides = typed.prepare(typed_in, multirun=is_sweep)
    given = typed.parse(overrides)
    only_shows = flags.cfg or flags.info or flags.hydra_help

    if "resume" in given and given["resume"].value() is not None:
        if is_sweep or only_shows:
            raise InputError("resume= continues one run, and does not go with -m, --cfg or --info.")
        _announce(launch.from_overrides(typed_in, flags.config_dir and Path(flags.config_dir), flags.modules))
    elif only_shows:
        if any(override.is_sweep_override() for override in given.values()):
            console.print("This is the sweep's first job.")
        flags.overrides, flags.multirun, flags.resolve = typed.first_job(overrides), False, flags.cfg == "job"
        _through_hydra(flags)
    else:
        _run(flags, overrides, is_sweep)


def _complete(flags: Namespace, commands: Sequence[str]) -> None:
    """Let Hydra install tab completion, or answer the shell's query. A first word may also be a command."""
    words = os.environ.get("COMP_LINE", "").split(" ")[1:]
    if flags.overrides[:1] and flags.overrides[0].startswith("query="):
        if len(words) > 1 and words[0] in commands:
            return  # The shell then offers file names.
        if len(words) == 1:
            print(*(command for command in commands if command.startswith(words[0])))
    _through_hydra(flags)


def _run(flags: Namespace, overrides: list[str], is_sweep: bool) -> None:
    if is_sweep and "LOCAL_RANK" in os.environ:
        raise InputError("torchrun would run the sweep once for each rank. Use -m with trainer=ddp instead.")
    given = typed.parse(overrides)
    sweep = _sweep_folder(given, is_sweep)
    if is_sweep:
        sweep.mkdir(parents=True, exist_ok=True)  # Optuna opens its study there before Hydra has made it.
    flags.overrides = [override for override in overrides if not override.startswith("hydra.sweep.dir=")]
    flags.overrides.append(f"hydra.sweep.dir={typed.quoted(sweep)}")
    single: list[DictConfig] = []
    try:
        _through_hydra(flags, partial(_job, flags.modules, single))
    except ValueError:  # Optuna looks for its best trial, though all may have failed. The summary says why.
        if any(sweep.rglob("metrics.json")) or not any(sweep.rglob("config.yaml")):
            raise
    if single:
        _announce(launch.start(resolved(single[0]), given, flags.modules))
    else:
        _summarise(sweep)


def _sweep_folder(given: dict[str, Override], is_sweep: bool) -> Path:
    """Settle where a sweep goes, and check it now: Hydra writes there before any code of ours runs."""
    if "hydra.sweep.subdir" in given and "${" not in str(given["hydra.sweep.subdir"].value()):
        raise InputError("hydra.sweep.subdir would give every job the same folder. Put ${hydra.job.num} in it.")
    keys = ("hydra.sweep.dir", "run_dir") if is_sweep else ("hydra.sweep.dir",)
    named = next((given[key].value() for key in keys if key in given and given[key].value()), None)
    setup_globals()  # Hydra's `${now:...}`
    folder = resolved(OmegaConf.create({"dir": str(named or Path("sweeps", launch.fresh_name()))}))["dir"]
    check_vacant(sweep := Path(folder).expanduser())
    return sweep


def _through_hydra(flags: Namespace, job: Callable[[DictConfig], Any] = print) -> None:
    """Do what `@hydra.main` does, which can only read `sys.argv`, and have it raise its errors."""

    def task(composed: DictConfig) -> Any:
        return job(composed)

    version.setbase("1.3")
    before = os.environ.get("HYDRA_FULL_ERROR", "0")
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        with hydra_errors():
            _run_hydra(flags, get_args_parser(), task, str(CONF), "config")
    finally:
        os.environ["HYDRA_FULL_ERROR"] = before


def _job(modules: list[str], single: list[DictConfig], composed: DictConfig) -> float | None:
    """Carry out one job of a sweep. A single run's config is only put in `single`, to be run outside Hydra.

    Returns:
        The validation score, negated if the sweeper would otherwise seek the worst; or `None`, so that others go on.
    """
    settings = HydraConfig.get()
    if settings.mode != RunMode.MULTIRUN:
        single.append(composed)
        return None
    config = resolved(composed)
    config["run_dir"] = str(Path(settings.sweep.dir, settings.sweep.subdir))
    if config.get("logger", {}).get("group", "") is None:
        config["logger"]["group"] = Path(settings.sweep.dir).name
    in_a_file = typed.parse([f"{key}={values}" for key, values in (settings.sweeper.get("params") or {}).items()])
    if typed.is_search(in_a_file) or not settings.sweeper["_target_"].endswith("BasicSweeper"):
        config["score_test"] = False  # A search must never see the test split.
    console.print(f"\nJob {config['run_dir']}: {' '.join(settings.overrides.task)}")
    try:
        run = launch.start(config, typed.parse(settings.overrides.task), modules, in_sweep=True)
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
    from qa_zoo.reports.compare import compare_or_list

    runs = Run.find([sweep])
    printing.comparison(result := compare_or_list(runs))
    print(f"Saved in {sweep}")
    if result.unfinished:
        raise QaZooError(f"{len(result.unfinished)} of the sweep's {len(runs)} jobs did not finish.")
