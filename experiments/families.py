"""Time every reader's whole training step, and its evaluation, against the same reader on stock layers.

    python -m experiments.families [CASE...] [--output FILE] [--without-onednn]

Every contender takes the same batch through the Trainer. Ours also pays for collating it. *Stock* is `backend=stock`,
and the *bound* is that with recurrent layers that do not skip padding; each gets the faster of float32 and bfloat16.
A CASE is the start of some cases' names. Run it on a quiet machine.
"""

import json
import statistics
from contextlib import nullcontext
from dataclasses import replace
from itertools import pairwise, repeat
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer

from experiments.arguments import parser_for
from experiments.generated import WORDS, RandomText
from experiments.machine import ON_GPU, TRY_BFLOAT16, describe_machine
from experiments.timing import fit_quietly, now, seconds
from qa_zoo.config.compose import compose
from qa_zoo.data.batches import Batches, Part
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.kernels.onednn import has_onednn
from qa_zoo.layers import recurrence
from qa_zoo.layers.backend import set_backend
from qa_zoo.layers.hardware import reuse_freed_memory
from qa_zoo.runs.model import build_reader, build_task

_ANSWERED = 16  # The most examples on which answering is timed.
SECONDS = 0.4  # In each round, a contender takes steps for this long, after one that is not timed.
ROUNDS, _SECONDS_A_CASE = 5, 20  # No round begins after that long.


class Case(NamedTuple):
    """A reader, and a batch of random text for it; without that, a batch of the data set that its overrides name."""

    overrides: str
    text: RandomText | None = None


def _text(size: int, passage: int, question: int, answer: int = 1, passages: int = 1) -> RandomText:
    return RandomText(
        size=size, passage_tokens=passage, question_tokens=question, answer_tokens=answer, passages=passages
    )


_SQUAD, _HOTPOT = _text(64, 160, 16, 4), _text(8, 650, 24, 3, passages=5)
_SEE = f"model.hidden=256 model.generates=null model.coverage_from=0 embedding.vocabulary_size={WORDS}"
CASES = {
    "attention_sum": Case("model=attention_sum", _text(64, 96, 24)),
    "gated_attention": Case("model=gated_attention", _text(64, 96, 24)),
    "gated_attention, batch 1": Case("model=gated_attention", _text(1, 96, 24)),
    "stanford": Case("model=stanford", _text(64, 96, 24)),
    "dynamic_chunk": Case("model=dynamic_chunk", _SQUAD),
    "dynamic_chunk_v2": Case("model=dynamic_chunk_v2", _SQUAD),
    "dynamic_chunk, 75 units": Case("model=dynamic_chunk model.hidden=75", replace(_SQUAD, size=23)),
    "dynamic_chunk, batch 1": Case("model=dynamic_chunk", replace(_SQUAD, size=1)),
    "dynamic_chunk, uneven": Case("model=dynamic_chunk", replace(_SQUAD, size=32, passage_tokens=400, fill=0.02)),
    "dynamic_chunk, long": Case("model=dynamic_chunk", replace(_SQUAD, size=4, passage_tokens=1600)),
    "joint_reader_ranker": Case("model=joint_reader_ranker", _text(32, 700, 16, 3, passages=5)),
    "hotpot_baseline": Case("model=hotpot_baseline", _text(24, 1300, 24, 3, passages=10)),
    **{
        f"hotpot_{name}": Case(f"model=hotpot_{name}", _HOTPOT)
        for name in ("bi_attention", "cnn2d", "cnn2d_v2", "integrated_cnn", "sp_cnn")
    },
    "mhpgm": Case("model=mhpgm task.max_passage=650", _text(24, 650, 16, 8)),
    "mhpgm, equal lengths": Case("model=mhpgm", replace(_text(24, 128, 16, 8), fill=1)),
    "mhpgm, Bauer's sizes": Case("experiment=bauer2018_narrativeqa model=mhpgm", _text(4, 650, 16, 8)),
    "commonsense": Case("model=commonsense data=graph_stories data.train_size=100"),
    "pointer_generator": Case("model=pointer_generator", _text(64, 40, 0, 14)),
    "pointer_generator, See's sizes": Case(f"model=pointer_generator {_SEE}", _text(16, 400, 0, 99)),
    "pointer_generator, 75 units": Case("model=pointer_generator model.hidden=75", _text(7, 230, 0, 30)),
    "multitask_summarizer": Case("model=multitask_summarizer model.coverage_from=0", _text(16, 400, 0, 60)),
    **{
        name: Case(f"model={name} data=copy data.train_size=100")
        for name in ("ntm", "ntm_hidden", "ntm_double", "ntm_coupled")
    },
    "seq2seq": Case("model=seq2seq data=stories data.train_size=100"),
}


class Stopwatch(Callback):
    """Notes when each step ends, and stops training once enough have been timed."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self.untimed = 3 if ON_GPU else 1  # A GPU's second step records its graph.

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step >= self.untimed:
            self.times.append(now())
            trainer.should_stop = self.times[-1] - self.times[0] > SECONDS


def _unmasked(layer: torch.nn.RNNBase, inputs: torch.Tensor, *_: Any) -> tuple[torch.Tensor, torch.Tensor | None]:
    states, final = layer(inputs[..., : layer.input_size])  # Where each direction has its own half, both read one.
    return states, final[1].transpose(0, 1).flatten(1) if isinstance(final, tuple) else None


def measure(name: str, case: Case) -> dict[str, Any]:
    """Give each contender's milliseconds."""
    config = compose(case.overrides.split())
    corpus = Corpus(case.text) if case.text else Corpus.from_config(config["data"])
    config["task"] |= build_task(config).learn(corpus.table("train", build_task(config)))
    table = corpus.table("train", task := build_task(config))
    words = dict.fromkeys([*table.ranked_words(), *(f"w{number}" for number in range(WORDS * bool(case.text)))])
    vocabulary = Vocabulary().extended(list(words), config["embedding"]["vocabulary_size"])
    reader = build_reader(config, vocabulary)
    batches = Batches(table, task, reader.indexing)
    parts = [Part(np.arange(case.text.size if case.text else config["data"]["batch_size"]), seed=0)]
    step, asked = batches[parts], batches[[Part(parts[0].rows[:_ANSWERED])]]

    def training(backend: Any, precision: str, *, bound: bool = False) -> float:
        torch.manual_seed(0)
        reader, watch = build_reader(config, vocabulary), Stopwatch()
        set_backend(reader, backend)
        with patch.object(recurrence, "run_packed", _unmasked) if bound else nullcontext():
            fit_quietly(reader, repeat(step), watch, precision)
        return statistics.median(after - before for before, after in pairwise(watch.times))

    def answering(backend: Any) -> float:
        set_backend(reader.eval().to("cuda" if ON_GPU else "cpu"), backend)
        with torch.inference_mode():
            return min(seconds(lambda: reader.answer(asked)) for _ in range(2))

    def one_round() -> dict[str, float]:
        loading = min(seconds(lambda: batches[parts]) for _ in range(3))
        times = {"loading": loading, "ours": loading + training("tuned", "auto")}
        times["ours_float32"] = loading + training("tuned", "32-true")
        for contender in ("stock", "bound") if has_bound else ("stock",):
            each = [training("stock", kind, bound=contender == "bound") for kind in precisions]
            times |= {contender: min(each), f"{contender}_float32": each[0]}
        return times | {"ours_answering": answering("tuned"), "stock_answering": answering("stock")}

    precisions = ["32-true", "bf16-mixed"] if ON_GPU or (TRY_BFLOAT16 and has_onednn()) else ["32-true"]
    has_bound = any(isinstance(module, recurrence.Recurrence) for module in reader.modules())
    deadline, rounds = now() + _SECONDS_A_CASE, [one_round()]
    while len(rounds) < ROUNDS and now() < deadline:  # Taking turns spreads the machine's slow spells over all.
        rounds.append(one_round())
    times = {key: min(own[key] for own in rounds) for key in rounds[0]}
    shape = f"{len(parts[0].rows)} × {table.lengths[parts[0].rows].max():,}"
    return {"case": name, "shape": shape, **{key: round(1e3 * value, 2) for key, value in times.items()}}


def main() -> None:
    """Print a row for each case."""
    parser = parser_for(__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=[""])
    parser.add_argument("--output", type=Path, help="a JSON file in which to add or replace these cases' figures")
    parser.add_argument("--without-onednn", action="store_true", help="for every contender, as on a Mac")
    arguments = parser.parse_args()
    torch.backends.mkldnn.enabled = not arguments.without_onednn
    reuse_freed_memory()

    print(describe_machine())
    print(f"{'':42}{'ms':>8}{'vs stock':>10}{'vs bound':>10}{'float32':>9}{'answering':>11}{'loading':>9}")
    stored = json.loads(arguments.output.read_text()) if arguments.output and arguments.output.exists() else {}
    for name in (name for name in CASES if name.startswith(tuple(arguments.cases))):
        row = stored[name] = measure(name, CASES[name]) | {"machine": describe_machine()}
        ratios = [row.get(other, 0) / row["ours"] for other in ("stock", "bound")]
        ratios += [row[f"stock_{kind}"] / row[f"ours_{kind}"] for kind in ("float32", "answering")]
        figures = "".join(f"{ratio:9.1f}x" if ratio else " " * 10 for ratio in ratios)
        print(f"{name:30}{row['shape']:>12}{row['ours']:8.1f}{figures}{row['loading'] / row['ours']:9.1%}", flush=True)
        if arguments.output:
            arguments.output.write_text(json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    main()
