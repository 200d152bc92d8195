"""Time the generators' training step and search against their plain forms: `python -m experiments.decoding`.

Times are the process's CPU seconds, or on a GPU the clock's. The plain form gets the faster of its two precisions.
"""

import argparse
import json
import random
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from experiments.machine import describe_machine, now
from qa_zoo.config.groups import compose
from qa_zoo.data.batches import Batches, Part
from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.table import Table
from qa_zoo.data.vocabulary import BEGIN_ID, END_ID, Vocabulary
from qa_zoo.layers.backend import set_backend
from qa_zoo.layers.decoding import State, Writer, beam_search
from qa_zoo.layers.hardware import reuse_freed_memory, training_dtype
from qa_zoo.optimization.recipe import Recipe
from qa_zoo.optimization.replay import Replay
from qa_zoo.optimization.update import Update
from qa_zoo.runs.model import build_reader

_STEPS = {
    "pointer_generator": "experiment=see2017 model.coverage_from=0",
    "two_layers": "experiment=guo2018_baseline model.coverage_from=0",
    "mhpgm": "experiment=bauer2018_narrativeqa model=mhpgm task.max_passage=650",
    "small_mhpgm": "model=mhpgm data=narrativeqa",
}


class Hypothesis(NamedTuple):
    """A phrase's labels, its log-probability, and the decoder's state before it reads the last of them."""

    labels: list[int]
    total: float
    state: State

    @property
    def mean(self) -> float:
        """The score by which See et al. order hypotheses."""
        return self.total / (len(self.labels) + 1)


@torch.no_grad()
def naive_search(writer: Writer, beam: int, longest: int, shortest: int = 0) -> Hypothesis:
    """Search for a single source as See et al. describe it, one hypothesis at a time."""
    alive, ended = [Hypothesis([], 0.0, writer.start)], []
    for step in range(longest):
        extensions = []
        for labels, total, state in alive:
            last = torch.tensor([[labels[-1:] or [BEGIN_ID]]], device=writer.table.device)
            after, choices = writer.step(state, writer.phrases(last).words[..., 0])
            gains, best = (part.tolist() for part in choices[0, 0].topk(2 * beam))
            extensions += [Hypothesis([*labels, b], total + gain, after) for gain, b in zip(gains, best, strict=True)]
        alive = []
        for extension in sorted(extensions, key=lambda hypothesis: -hypothesis.mean):
            if extension.labels[-1] != END_ID:
                alive.append(extension)
            elif step >= shortest:
                ended.append(extension)
            if beam in (len(alive), len(ended)):
                break
        if len(ended) == beam:
            break
    return max(ended or alive, key=lambda hypothesis: hypothesis.mean)


def _reader_and_batch(overrides: list[str], device: torch.device) -> tuple[Any, Any]:
    """Build an untrained reader, and a batch in which every text is as long as its task allows."""
    config, chance = compose(overrides), random.Random(0)
    known = [f"w{number}" for number in range(config["embedding"]["vocabulary_size"])]
    torch.manual_seed(0)
    reader = build_reader(config, Vocabulary().extended(known, len(known))).to(device)
    task, size = reader.task, config["data"]["batch_size"]

    def text(length: int) -> str:
        return " ".join(chance.choices(known, k=length))

    asked = 10 * (config["model"]["name"] == "mhpgm")
    examples = [
        Example(str(row), text(asked), (Passage(text(task.max_passage)),), (Answer(text(task.max_answer)),))
        for row in range(size)
    ]
    (batch,) = Batches(Table.of(examples, task.featurize), task, reader.indexing)[[Part(np.arange(size))]]
    return reader, batch.to(device).inputs


def _seconds(function: Callable[[], object], device: torch.device, warm_up: int, repeats: int) -> float:
    clock, times = now if device.type == "cuda" else time.process_time, []
    for _ in range(warm_up + repeats):
        start = clock()
        function()
        times.append(clock() - start)
    return round(min(times[warm_up:]), 4)


def time_step(overrides: list[str], backend: str, precision: str, device: torch.device, repeats: int) -> float:
    """Time the loss, its gradient, clipping and Adam."""
    (reader, batch), replay = _reader_and_batch(overrides, device), device.type == "cuda" and backend == "tuned"
    set_backend(reader.train(), backend)
    update = Update(reader.parameters(), Recipe(clip=2.0), replay=replay)
    reduced = training_dtype(precision, device) != torch.float32

    def backpropagate(inputs: Any) -> torch.Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=reduced, cache_enabled=False):
            loss = reader.loss(inputs)
        loss.backward()
        return loss.detach()

    add_gradients = Replay(backpropagate) if replay else backpropagate
    return _seconds(lambda: (add_gradients(batch), update.step()), device, 1 + replay, repeats)


@torch.no_grad()
def time_search(overrides: list[str], device: torch.device, beam: int = 4, steps: int = 20) -> dict[str, float]:
    """Time both searches from the same encoded batch, for a fixed number of steps."""
    reader, batch = _reader_and_batch(overrides, device)
    writer = reader.eval()(batch)
    beam_search(writer, beam, 2)
    batched = _seconds(lambda: beam_search(writer, beam, steps, steps), device, 0, 1)
    alone = [writer.select(row[None]) for row in torch.arange(len(writer.memory.lengths), device=device)]
    set_backend(reader, "stock")
    naive = _seconds(lambda: [naive_search(one, beam, steps, steps) for one in alone], device, 0, 1)
    return {"naive_seconds": naive, "batched_seconds": batched, "times_as_fast": round(naive / batched, 1)}


def main() -> None:
    """Print each benchmark's result as a line of JSON."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="for every reader, such as model.hidden=64")
    parser.add_argument("--only", choices=[*_STEPS, "search"], action="append", help="run just these")
    parser.add_argument("--repeats", type=int, default=3, help="timed steps, of which the fastest counts")
    arguments = parser.parse_args()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    reuse_freed_memory()

    print(json.dumps({"machine": f"{describe_machine()}; {torch.get_num_threads()} thread(s)"}))
    for name in arguments.only or [*_STEPS, "search"]:
        overrides = [*_STEPS.get(name, _STEPS["pointer_generator"]).split(), *arguments.overrides]
        if name == "search":
            result = time_search(overrides, device)
        else:
            forms = (("tuned", "auto"), ("stock", "auto"), ("stock", "32-true"))
            tuned, *plain = (time_step(overrides, *form, device, arguments.repeats) for form in forms)
            stock = min(plain)
            result = {"stock_seconds": stock, "tuned_seconds": tuned, "times_as_fast": round(stock / tuned, 1)}
        print(json.dumps({name: result}), flush=True)


if __name__ == "__main__":
    main()
