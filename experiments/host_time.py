"""Time what a replayed step costs the main thread, which is what keeps a GPU waiting. It needs no GPU.

    python -m experiments.host_time [--workers N]

Real batches go through a run's Trainer, loader and callbacks. Graphs do nothing, and the readers have their usual
parameters but two units in each, so that the optimiser's arithmetic, which a GPU would do, takes no time.
"""

import statistics
import tempfile
import time
from contextlib import ExitStack, nullcontext
from itertools import pairwise
from typing import Any
from unittest.mock import patch

import torch
from pytorch_lightning import Callback

import qa_zoo
from experiments.arguments import parser_for
from qa_zoo.kernels.cuda_graphs import GraphedFunction, GraphedLoss
from qa_zoo.readers.trainable import TrainableReader

CASES = ("model=gated_attention data=lambada", "model=dynamic_chunk data=squad")
WARM_UP, TIMED = 200, 400
_SMALL = "model.hidden=2 embedding.width=2 embedding.vocabulary_size=100 data.limit=6400 data.evaluation_limit=8"
_marks: list[float] = []


class MainThreadClock(Callback):
    """Notes the main thread's processor time after each step."""

    def on_train_batch_end(self, *_: Any) -> None:
        _marks.append(time.thread_time())


class _Idle:
    """Stands for a stream or a graph."""

    def wait_stream(self, other: Any) -> None:
        pass

    def replay(self) -> None:
        pass


def _no_passes(graphed: GraphedLoss, inputs: Any) -> Any:
    if not graphed._buffers:
        graphed._buffers.update({p: torch.zeros_like(p) for p in graphed._parameters.values() if p.requires_grad})
    return torch.ones(()), graphed._buffers


def measure(overrides: str, workers: int) -> float:
    """Give the median milliseconds of a step."""
    _marks.clear()
    with ExitStack() as stack:
        for name in ("Stream", "current_stream", "graph_pool_handle", "CUDAGraph", "get_rng_state", "set_rng_state"):
            stack.enter_context(patch.object(torch.cuda, name, lambda *_: _Idle()))
        for name in ("stream", "graph"):
            stack.enter_context(patch.object(torch.cuda, name, lambda *_, **__: nullcontext()))
        stack.enter_context(patch.object(GraphedFunction, "_check", lambda *_: None))
        stack.enter_context(patch.object(GraphedLoss, "_both_passes", _no_passes))
        stack.enter_context(patch.object(TrainableReader, "_wants_graphs", lambda _: True))
        # As on a GPU, a thread of the loader's receives the workers' batches.
        stack.enter_context(patch("qa_zoo.data.datamodule.QaDataModule._is_on_gpu", lambda _: True))
        stack.enter_context(patch.object(torch.Tensor, "pin_memory", torch.Tensor.clone))
        for name, answer in (("is_available", True), ("current_device_index", 0), ("set_device_index", None)):
            stack.enter_context(patch.object(torch.accelerator, name, lambda *_, answer=answer: answer))
        qa_zoo.train(
            *f"{_SMALL} {overrides} data.num_workers={workers} trainer.max_steps={WARM_UP + TIMED}".split(),
            *("trainer=cpu", "trainer.precision=32-true", "trainer.val_check_interval=1000000", "score_test=false"),
            f"+callbacks.clock._target_={MainThreadClock.__module__}.MainThreadClock",
            f"run_dir={stack.enter_context(tempfile.TemporaryDirectory())}",
        )
    return 1e3 * statistics.median(after - before for before, after in pairwise(_marks[WARM_UP:]))


def main() -> None:
    """Print a row for each case."""
    parser = parser_for(__doc__)
    parser.add_argument("--workers", type=int, default=2, help="data.num_workers; 2 is the default on a GPU")
    workers = parser.parse_args().workers
    torch.set_num_threads(1)
    for case in CASES:
        print(f"{case:40}{measure(case, workers):6.2f} ms", flush=True)


if __name__ == "__main__":
    from experiments import host_time  # The callback's `_target_` must name a module that can be imported.

    host_time.main()
