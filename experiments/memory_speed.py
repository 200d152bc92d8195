"""Time the four machines' training steps against their plain eager form: `python -m experiments.memory_speed`.

A step is the loss, its gradient, clipping, Adam and weight averaging, on a ready-made batch of 32 copy sequences of 20
vectors. The batch has no padding, which the plain form would compute and the fused one skip. On a GPU the tuned form is
the plain one, replayed as a CUDA graph.
"""

import argparse
import json
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import torch

from experiments.machine import describe_machine
from qa_zoo.config.groups import compose
from qa_zoo.data.batches import Batches, Part
from qa_zoo.data.sources.copying import Copy
from qa_zoo.data.table import Table
from qa_zoo.data.vocabulary import Vocabulary
from qa_zoo.layers.backend import Backend, set_backend
from qa_zoo.layers.hardware import reuse_freed_memory
from qa_zoo.optimization.recipe import Recipe
from qa_zoo.optimization.replay import Replay
from qa_zoo.optimization.update import Update
from qa_zoo.runs.model import build_reader
from qa_zoo.tasks.sequence import BitBatch

MACHINES = ("ntm", "ntm_hidden", "ntm_double", "ntm_coupled")
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_WARM_UP = 3


def _now() -> float:
    """Read the time that one thread has worked, which other processes do not add to; or else the clock."""
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.process_time() if DEVICE.type == "cpu" and torch.get_num_threads() == 1 else time.perf_counter()


def measure(model: str, backend: Backend, batch_size: int = 32, length: int = 20, repeats: int = 9) -> float:
    """Give the median milliseconds of a step."""
    config = compose([f"model={model}", "data=copy", "+task.form=copy", "+task.bits=8"])
    reader = build_reader(config, Vocabulary()).to(DEVICE)
    set_backend(reader, backend)
    examples = Copy(train_size=batch_size, min_length=length, max_length=length).examples("train", Counter())
    batches = Batches(Table.of(examples, reader.task.featurize), reader.task, reader.indexing)
    padded = batches[[Part(np.arange(batch_size))]][0].to(DEVICE).inputs
    batch = BitBatch(*(part[:, : 2 * length + 1].contiguous() if part.ndim > 1 else part for part in padded))

    def backpropagate(batch: BitBatch) -> torch.Tensor:
        (loss := reader.loss(batch)).backward()
        return loss.detach()

    replay = DEVICE.type == "cuda" and backend == "tuned"
    recipe = replace(Recipe.from_config(config["optimizer"]), clip=config["trainer"]["gradient_clip_val"])
    update, add_gradients = (
        Update(reader.parameters(), recipe, replay=replay),
        Replay(backpropagate) if replay else backpropagate,
    )
    times = []
    for _ in range(_WARM_UP + repeats):
        start = _now()
        add_gradients(batch)
        update.step()
        times.append(1e3 * (_now() - start))
    return median(times[_WARM_UP:])


def main() -> None:
    """Print a row for each machine."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--output", type=Path, help="also write the figures as JSON")
    arguments = parser.parse_args()
    reuse_freed_memory()

    print(machine := f"{describe_machine()}; {torch.get_num_threads()} thread(s)")
    print(f"{'ms a step':14}{'tuned':>8}{'stock':>8}{'ratio':>8}")
    rows = {}
    for model in MACHINES:
        tuned, stock = measure(model, "tuned"), measure(model, "stock")
        rows[model] = {"tuned": round(tuned, 2), "stock": round(stock, 2)}
        print(f"{model:14}{tuned:8.1f}{stock:8.1f}{stock / tuned:7.1f}x", flush=True)
    if arguments.output:
        arguments.output.write_text(json.dumps({"machine": machine, "milliseconds": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
