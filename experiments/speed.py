"""Time whole training steps: ours through the Trainer and the loader, against stock PyTorch on the same batches.

    python -m experiments.speed [--shapes NAME...] [--output FILE]

The baselines get their batches ready-made, the faster of float32 and bfloat16, and our allocator setting. Ours also
pays for loading, weight averaging and dropout on the embeddings. Run it on a quiet machine.
"""

import json
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import torch
from pytorch_lightning import Callback, Trainer

from experiments.arguments import parser_for
from experiments.baseline import Encode, PlainBatch, PlainReader, packed, unmasked
from experiments.generated import WORDS, RandomText
from experiments.machine import ON_GPU, TRY_BFLOAT16, describe_machine
from experiments.timing import fit_quietly, now
from qa_zoo.config.compose import compose
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.datamodule import QaDataModule
from qa_zoo.data.io.archives import local_copy
from qa_zoo.data.sources.lambada import Lambada
from qa_zoo.data.text.indexing import Indexing
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.kernels.cuda_graphs import GraphedFunction
from qa_zoo.layers.hardware import reuse_freed_memory
from qa_zoo.runs.model import build_reader, build_task

DEVICE = torch.device("cuda" if ON_GPU else "cpu")
WARM_UP, TIMED = (400, 200) if ON_GPU else (30, 20)
WIDTH = 100


class Shape(NamedTuple):
    """A reader's size, and the size of its batches."""

    batch_size: int
    passage_tokens: int
    question_tokens: int
    hops: int
    hidden: int


SHAPES = {
    "lambada": Shape(64, 96, 24, 3, 128),
    "lambada-128": Shape(128, 96, 24, 3, 128),
    "cbt": Shape(32, 500, 32, 3, 128),
    "cnn-as": Shape(32, 800, 16, 1, 384),
    "odd": Shape(7, 230, 11, 2, 75),
}
CPU_SHAPES = ["lambada", "cbt", "odd"]  # The baselines are very slow on the others.


class Stopwatch(Callback):
    """Notes when the warm-up and the run end."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step in (WARM_UP, WARM_UP + TIMED):
            self.times.append(now())


def time_ours(config: dict[str, Any], data: QaDataModule, precision: str) -> float:
    """Give the milliseconds of a step."""
    reader, watch = build_reader(config, data.indexing.vocabulary), Stopwatch()
    fit_quietly(reader, data, watch, precision, WARM_UP + TIMED)
    return 1e3 * (watch.times[1] - watch.times[0]) / TIMED


def time_plain(shape: Shape, batches: list[Any], encode: Encode, dtype: torch.dtype) -> float:
    """Give the milliseconds of a step. On a GPU the bound is replayed from CUDA graphs."""
    graphed = ON_GPU and encode is unmasked
    model = PlainReader(WORDS + len(Vocabulary()), WIDTH, shape.hidden, shape.hops, encode).to(DEVICE)
    adam = torch.optim.Adam(model.parameters(), 5e-4, fused=True, capturable=graphed)

    def step(batch: PlainBatch) -> torch.Tensor:
        adam.zero_grad()
        with torch.autocast(DEVICE.type, dtype, enabled=dtype != torch.float32, cache_enabled=False):
            loss = model.loss(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 10.0)
        adam.step()
        return loss.detach()

    run = GraphedFunction(step) if graphed else step
    plain = [PlainBatch.of(batch, trim=not graphed) for batch in batches]
    plain = [PlainBatch(*(part.to(DEVICE) if part.ndim > 1 else part for part in batch)) for batch in plain]
    for batch in plain[: WARM_UP if graphed else 2]:
        run(batch)
    start = now()
    for batch in plain[WARM_UP:]:
        run(batch)
    return 1e3 * (now() - start) / TIMED


def measure(name: str, shape: Shape) -> dict[str, Any]:
    """Time the four contenders."""
    sizes = [f"model.hops={shape.hops}", f"model.hidden={shape.hidden}", f"embedding.width={WIDTH}"]
    config = compose(
        ["model=gated_attention", "model.features=false", "task.continued=false", "model.dropout=0.2", *sizes]
    )
    real = name.startswith("lambada") and local_copy("lambada", None)
    lengths = {"passage_tokens": shape.passage_tokens, "question_tokens": shape.question_tokens}
    source = Lambada(rule="clause_ends") if real else RandomText(size=shape.batch_size * (WARM_UP + TIMED), **lengths)
    data = QaDataModule(Corpus(source), build_task(config), shape.batch_size)
    words = dict.fromkeys([*data.table("train").ranked_words(), *map(str, range(WORDS))])
    data.indexing = Indexing(Vocabulary().extended(list(words), WORDS))
    batches = [step[0].inputs for step in islice(data.train_dataloader(), WARM_UP + TIMED)]

    dtypes = (torch.float32, *[torch.bfloat16] * TRY_BFLOAT16, *[torch.float16] * ON_GPU)
    times = {"ours": time_ours(config, data, "auto"), "ours_float32": time_ours(config, data, "32-true")}
    for contender, encode in (("stock", packed), ("bound", unmasked)):
        each = [time_plain(shape, batches, encode, dtype) for dtype in dtypes]
        times |= {contender: min(each), f"{contender}_float32": each[0]}
    return {"shape": name, "text": "real" if real else "random", **{k: round(v, 2) for k, v in times.items()}}


def main() -> None:
    """Print a row for each shape."""
    parser = parser_for(__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES) if ON_GPU else CPU_SHAPES)
    parser.add_argument("--output", type=Path, help="also write the figures as JSON")
    arguments = parser.parse_args()
    reuse_freed_memory()
    torch.backends.cuda.matmul.allow_tf32 = True

    print(describe_machine())
    print(f"{'ms a step':20}{'ours':>8}{'stock':>8}{'bound':>8}{'vs stock':>10}{'vs bound':>10}   all in float32")
    rows = []
    for name in arguments.shapes:
        rows.append(row := measure(name, SHAPES[name]))
        ours, stock, bound = row["ours"], row["stock"], row["bound"]
        single = [row[f"{other}_float32"] / row["ours_float32"] for other in ("stock", "bound")]
        print(
            f"{name + ', ' + row['text']:20}{ours:8.1f}{stock:8.1f}{bound:8.1f}{stock / ours:9.1f}x{bound / ours:9.1f}x"
            f"{single[0]:9.1f}x{single[1]:6.1f}x",
            flush=True,
        )
    if arguments.output:
        arguments.output.write_text(json.dumps({"machine": describe_machine(), "milliseconds": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
