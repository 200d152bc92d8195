"""Run the recipes behind `docs/results.md`: `python -m experiments.reproduce RECIPE`.

Each row is one ordinary run. Finished rows are not run again and stopped ones resume, so the command can be repeated.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import torch

import qa_zoo
from experiments.machine import describe_machine
from qa_zoo.runs.folder import Run

_HEADLINE = "model=gated_attention data=lambada"
_SHORT = "data=lambada embedding=glove trainer.max_steps=1000"
_READERS = {
    "stanford": "model=stanford model.output=table",
    "stanford-modified": "model=stanford model.output=embedding",
    "attention-sum": "model=attention_sum",
    "gated-attention": "model=gated_attention",
}
_NOT_IN_THE_STORY = {6, 7, 8, 9, 10, 15, 17, 18, 19, 20}

RECIPES = {
    "lambada": {
        "three-minutes": f"{_HEADLINE} embedding=glove trainer.max_time=00:00:03:00",
        "glove": f"{_HEADLINE} embedding=glove",
        "learned": _HEADLINE,
    },
    "lambada_readers": {
        **{
            rule: f"model=heuristic data=lambada model.rule={rule}"
            for rule in ("random", "first", "last", "most_frequent")
        },
        **{
            name + suffix: f"{reader} model.features={features} {_SHORT}"
            for name, reader in _READERS.items()
            for suffix, features in (("", "false"), ("-features", "true"))
        },
        "distilgpt2": "model=language_model data=lambada",
    },
    "babi": {
        f"task-{task}": f"model={'stanford' if task in _NOT_IN_THE_STORY else 'gated_attention'} model.hidden=64 "
        f"data=babi data.task={task}"
        for task in range(1, 21)
    },
}


def carry_out(overrides: str, folder: Path) -> dict[str, Any]:
    """Bring one run to its end, and describe it."""
    run = Run(folder)
    if run.status()["state"] != "finished":
        qa_zoo.train(*overrides.split(), f"{'resume' if (folder / 'config.yaml').exists() else 'run_dir'}={folder}")
        run.record(machine=f"{describe_machine()}; {torch.get_num_threads()} thread(s)")
    status = run.status()
    return {"overrides": overrides, **run.metrics(), "notes": status["notes"], "machine": status.get("machine")}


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
    print(f"{'':28}{'validation':>11}{'test':>8}{'minutes':>9}")
    for name, result in results.items():
        validation, test = (result[split]["accuracy"] for split in ("validation", "test"))
        print(f"{name:28}{validation:11.1f}{test:8.1f}{result['train']['seconds'] / 60:9.1f}")


if __name__ == "__main__":
    main()
