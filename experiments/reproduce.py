"""Run the recipes behind `docs/results.md`: `python -m experiments.reproduce RECIPE`.

Each row is one ordinary run. Finished rows are not run again and stopped ones resume, so the command can be repeated.
In a row's overrides, RUNS stands for the folder that holds the recipe's other rows.
"""

import argparse
import importlib
import json
import pkgutil
import time
from pathlib import Path
from typing import Any

import torch

import qa_zoo
from experiments import recipes, tables
from experiments.machine import describe_machine
from qa_zoo import cli
from qa_zoo.runs.folder import Run

RECIPES: dict[str, dict[str, str]] = {
    name: rows
    for module in pkgutil.iter_modules(recipes.__path__)
    for name, rows in importlib.import_module(f"{recipes.__name__}.{module.name}").RECIPES.items()
}


def carry_out(overrides: str, folder: Path) -> dict[str, Any]:
    """Bring one run to its end, and describe it."""
    run = Run(folder)
    if run.status()["state"] != "finished":
        given, started = overrides.replace("RUNS", str(folder.parent)).split(), time.process_time()
        if given[0] == "pipeline":
            cli.main([*given, "--output", str(folder)])
        else:
            qa_zoo.train(
                *([f"resume={folder}"] if (folder / "config.yaml").exists() else [*given, f"run_dir={folder}"])
            )
        machine = f"{describe_machine()}; {torch.get_num_threads()} thread(s)"
        run.record(machine=machine, cpu_seconds=round(time.process_time() - started))
    facts = {key: run.status().get(key) for key in ("title", "metric", "notes", "machine", "cpu_seconds")}
    return {"overrides": overrides, **run.metrics(), **facts}


def main() -> None:
    """Run a recipe, store its results and print them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", choices=RECIPES)
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the run folders go")
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results", help="where the JSON goes")
    arguments = parser.parse_args()

    rows = RECIPES[arguments.recipe].items()
    results = {name: carry_out(overrides, arguments.runs / arguments.recipe / name) for name, overrides in rows}
    arguments.results.mkdir(parents=True, exist_ok=True)
    (arguments.results / f"{arguments.recipe}.json").write_text(json.dumps(results, indent=1) + "\n")
    print(tables.table(results))


if __name__ == "__main__":
    main()
