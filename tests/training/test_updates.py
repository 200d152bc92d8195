"""The update is the same on every path: accumulated, split, replayed or on stock layers."""

import pytest
import torch

import qa_zoo
from qa_zoo.layers.recurrence import Encoded, Recurrence
from tests.helpers import assert_identical, last_weights, stories, train, write_rows
from tests.pretend_cuda.graphs import PretendGraph, replay_on_the_cpu

EXACT = ["model.dropout=0", "trainer.precision=32", "trainer.max_steps=12"]
PATHS = [["data.batch_size=2", "trainer.accumulate_grad_batches=4"], ["backend=stock"], ["data.max_tokens=100"]]


@pytest.mark.parametrize("other", PATHS)
def test_every_path_gives_the_same_clipped_update(other):
    settings = [*EXACT, "optimizer=sgd", "optimizer.lr=1", "data.train_size=35"]  # The last step has 3 examples.
    clipped = last_weights(train("plain", *settings, "trainer.gradient_clip_val=0.05"))
    torch.testing.assert_close(
        last_weights(train("other", *settings, "trainer.gradient_clip_val=0.05", *other)), clipped
    )
    assert not torch.allclose(last_weights(train("free", *settings))[0], clipped[0], atol=1e-3)


def test_a_very_long_row_is_read_apart_from_the_rest_of_its_batch():
    rows = [{"passage": e.context, "question": e.question, "answer": e.answers[0].text} for e in stories(32)]
    rows[5]["passage"] += " and so on" * 6700
    files = [f"data.train={write_rows('train.jsonl', rows)}", f"data.validation={write_rows('dev.jsonl', rows[:2])}"]
    (passes,) = qa_zoo.build("data=files", *files)[1].train_dataloader()
    assert [(len(batch.rows.indices), batch.weight) for batch in passes] == [(1, 1 / 32), (31, 31 / 32)]
    assert passes[1].inputs.passage.words.shape[1] < 200


def test_replayed_steps_train_as_eager_ones_do(monkeypatch):
    """Through validations, a changing rate and accumulation, on a stand-in for CUDA graphs."""

    def without_kernels(self, inputs, lengths):  # The stand-in cannot see into Numba.
        return Encoded((inputs @ self.layer.weight_ih_l0[: self.width].T).tanh().cumsum(1), lengths)

    monkeypatch.setattr(Recurrence, "forward", without_kernels)
    settings = [
        *EXACT,
        "optimizer.lr_decay_after=1",
        "trainer.accumulate_grad_batches=2",
        "trainer.gradient_clip_val=0.1",
    ]
    eager, before = train("eager", *settings, "scheduler.warmup_steps=3"), PretendGraph.replays

    replay_on_the_cpu(monkeypatch)
    replayed = train("replayed", *settings, "scheduler.warmup_steps=3")
    assert PretendGraph.replays - before > 12
    assert replayed.metrics()["train"]["steps"] == 12
    torch.testing.assert_close(last_weights(replayed), last_weights(eager))


@pytest.mark.parametrize("model", ["model=gated_attention", "model=multitask_summarizer"])
def test_batches_that_workers_collate_ahead_change_no_bit_even_across_a_resume(model):
    settings = [model, "trainer.accumulate_grad_batches=2", "data.batch_size=4", "data.evaluation_size=2"]
    if "multitask" in model:
        settings += ["model.mixing=2:1", "auxiliary.question.name=stories", "+auxiliary.question.train_size=9"]
    train("ahead", *settings, "data.num_workers=2", "trainer.max_steps=3")
    resumed = qa_zoo.train("resume=ahead", "trainer.max_steps=11")
    assert_identical(resumed, train("plain", *settings, "trainer.max_steps=11"))


def test_a_batch_from_a_worker_still_knows_its_examples():
    data = qa_zoo.build("data.train_size=4", "data.num_workers=1")[1]
    ((batch,),) = data.train_dataloader()
    assert batch.rows.dataset.table is data.table("train")
    assert sorted(example.id for example in batch.rows.examples) == [f"train-{number}" for number in range(1, 5)]


@pytest.mark.gpu
@pytest.mark.parametrize("model", ["gated_attention", "attention_sum", "stanford"])
def test_kernels_and_graph_replay_on_a_gpu_train_as_the_cpu_does(model, monkeypatch):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    settings = [f"model={model}", *EXACT, "optimizer.lr_decay_after=1"]
    on_gpu = [weight.cpu() for weight in last_weights(train("gpu", *settings, "trainer=gpu"))]
    assert len(replays) > 6
    torch.testing.assert_close(on_gpu, last_weights(train("cpu", *settings)), atol=2e-3, rtol=0)


@pytest.mark.gpu
def test_a_gpu_run_in_bfloat16_learns():
    run = train(
        "run", "trainer=gpu", "model.hidden=128", "embedding.width=128", "data.train_size=8000", "data.batch_size=64"
    )
    assert run.metrics()["test"]["accuracy"] > 90
