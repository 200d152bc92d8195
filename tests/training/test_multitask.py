"""The coverage phase and the cycle of tasks."""

import csv
from pathlib import Path

import pytest
import torch

import qa_zoo
from qa_zoo.data.mixing import Cycle
from qa_zoo.errors import InputError
from qa_zoo.layers.decoding.attention import FusedAttention
from qa_zoo.layers.recurrence import Encoded, Recurrence
from qa_zoo.runs.model import about_weights, load_reader
from tests.helpers import assert_identical, batch_of, example, last_weights, write_rows
from tests.pretend_cuda.graphs import PretendGraph, replay_on_the_cpu
from tests.readers.generative.helpers import lively, three_tasks

EXACT = ["model.dropout=0", "trainer.precision=32"]


def train(folder, *overrides):
    return qa_zoo.train(*three_tasks(f"run_dir={folder}", *overrides))


def curve(run, name):
    return [float(row["value"]) for row in csv.DictReader(run.curves.read_text().splitlines()) if row["name"] == name]


def checkpoint(run):
    return torch.load(run.checkpoint, weights_only=True)


def test_a_cycle():
    cycle = Cycle.of(["a", "b", "c", "d"], "2:0:3")
    assert [cycle.turn(step) for step in (0, 1, 2, 4, 5, 7)] == [
        ("a", 0),
        ("a", 1),
        ("c", 0),
        ("c", 2),
        ("a", 2),
        ("c", 3),
    ]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.mixing=0:1", "the first cannot be 0"),
        ("model.mixing=1:1:1:1", "for summary, question, entailment"),
        ("model.layers=1", "encoder_2, which needs model.layers=2"),
        ("auxiliary.question.name=squid", "auxiliary.question.name=squid is no data set"),
        ("auxiliary.question.path=gone.jsonl", "auxiliary.question.*gone.jsonl"),
    ],
)
def test_what_cannot_work_is_refused(override, message):
    with pytest.raises(InputError, match=message):
        train("run", override)


def test_idle_tasks_take_no_step_and_a_resumed_run_is_the_same():
    settings = ["model.coverage_from=8", "model.coverage_lr=0.0005", "trainer.log_every_n_steps=1"]
    whole = train("whole", *settings, "trainer.max_steps=14")
    names = [n for n, p in load_reader(whole.model).named_parameters() if p.requires_grad]
    taken = {
        names[place]: int(state["step"]) for place, state in checkpoint(whole)["optimizer_states"][0]["state"].items()
    }
    tables = [taken[f"{owner}embedder.table"] for owner in ("", "auxiliaries.question.", "auxiliaries.entailment.")]
    assert (tables, taken["decoder.cover"]) == ([8, 3, 3], 4)
    assert curve(whole, "train/learning_rate") == pytest.approx([0.003] * 8 + [0.0005] * 6)

    parted = train("parted", *settings, "trainer.max_steps=7")
    assert "train: ended before its last phase, which begins after step 8." in parted.status()["notes"]
    assert not load_reader(parted.model).decoder.cover.any()
    assert_identical(qa_zoo.train("resume=parted", "trainer.max_steps=14"), whole)


def test_the_weights_that_are_kept_are_from_the_coverage_phase():
    """Even when that phase, here with a ruinous rate, validates worse and patience would have run out before it."""
    phase = ["model.coverage_from=40", "model.coverage_lr=5", "trainer.max_steps=50", "optimizer.averaging=0"]
    run = train(
        "run", "model.mixing=1", "optimizer.lr=0.03", *phase, "trainer.val_check_interval=10", "trainer.patience=1"
    )
    scores = curve(run, "validation/rouge_1")
    assert scores[-1] < max(scores)
    assert about_weights(run.model)["step"] == 50


@torch.no_grad()
def test_soft_sharing_draws_tied_weights_together():
    with torch.enable_grad():
        runs = [train(f"gamma-{gamma}", f"model.gamma={gamma}", "trainer.max_steps=12") for gamma in (0, 0.1)]
    free, tied = (
        [load_reader(r.model).distance("summary", other) for other in ("question", "entailment")] for r in runs
    )
    assert all(near < 0.9 * far for near, far in zip(tied, free, strict=True))


def test_hard_sharing_shares_the_tied_matrices_alone():
    reader = lively("model=multitask_summarizer", "model.sharing=hard", "model.tied=[decoder_1,encoder_2]")
    reader.stage = reader.stage_at(4)
    reader.loss(batch_of(reader, [example("A hen ran.", "", "who ran?")]).inputs).backward()
    own = {name for name, p in reader.named_parameters() if p.grad is not None and not name.startswith("auxiliaries")}
    assert own == {f"decoder.cells.0.weight_{side}" for side in ("ih", "hh")} | {
        f"encoders.1.layer.weight_{side}_l0{way}" for side in ("ih", "hh") for way in ("", "_reverse")
    }


def test_one_saved_model_does_all_three_tasks(cli):
    run = train(
        "run",
        "model.mixing=1:1:1",
        "model.hidden=16",
        "model.dropout=0",
        "optimizer.lr=0.03",
        "optimizer.lr_decay=1",
        "trainer.max_steps=180",
    )
    passage = "The hen hid in the barn today."
    assert qa_zoo.load(run.path).answer(passage=passage).answer == "hen in barn"
    entailing = qa_zoo.load(run.path, changes={"model.skill": "entailment"})
    assert entailing.answer(passage=passage).answer == "there is a barn."
    assert cli("predict", run.path, "model.skill=question", "--passage", passage).out.startswith(
        "where did the hen hide?"
    )
    assert "no skill named 'poem'" in cli("predict", run.path, "model.skill=poem", "--passage", passage).err


def test_a_warm_start_matches_words_across_vocabularies():
    settings = [o for o in three_tasks() if not o.startswith(("auxiliary", "model.mixing", "model=", "data.train"))]
    single = ["model=pointer_generator", "model.layers=2", "data.train=question.jsonl", "trainer.max_steps=2"]
    earlier = load_reader(qa_zoo.train(*settings, *single, "run_dir=single").model)
    later = load_reader(train("run", "warm_start.question=single", "trainer.max_steps=1").model).network("question")
    old, new = (reader.indexing.vocabulary.ids(["where", "hide", "fox"]) for reader in (earlier, later))
    assert old.tolist() != new.tolist()
    assert torch.equal(later.embedder.table[new], earlier.embedder.table[old])
    assert torch.equal(later.decoder.output.weight[new], earlier.decoder.output.weight[old])
    assert torch.equal(later.decoder.merge.weight, earlier.decoder.merge.weight)
    with pytest.raises(InputError, match="not a pointer_generator of this model's sizes"):
        train("wider", "warm_start.question=single", "model.hidden=16")


def test_replayed_stages_train_as_eager_ones_do(monkeypatch):
    """On a stand-in for CUDA graphs, with the forms of the layers that other devices run."""

    def without_kernels(self, inputs, lengths):
        weight = self.layer.weight_ih_l0[: self.width]
        states = (inputs[..., : weight.shape[1]] @ weight.T).tanh().cumsum(1)
        return Encoded(states, lengths, states[:, 0])

    monkeypatch.setattr(Recurrence, "forward", without_kernels)
    monkeypatch.setattr(FusedAttention, "takes", lambda states: False)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    settings = [*EXACT, "model.mixing=1:1", "model.gamma=0.1", "model.coverage_from=6", "trainer.max_steps=12"]
    eager, before = train("eager", *settings), PretendGraph.replays

    replay_on_the_cpu(monkeypatch)
    torch.testing.assert_close(last_weights(train("replayed", *settings)), last_weights(eager))
    assert PretendGraph.replays - before == 8 + 4  # Each of the four graphs is also replayed for its check.


@pytest.mark.slow
def test_two_ranks_train_as_one_does():
    settings = [*EXACT, "optimizer=sgd", "model.gamma=0.1", "model.coverage_from=4", "trainer.max_steps=10"]
    one, two = train("one", *settings), train("two", *settings, "trainer.devices=2")
    torch.testing.assert_close(last_weights(two), last_weights(one))
    assert Path(two.predictions("validation")).exists()


def test_a_run_that_was_told_of_pairs_predicts_from_a_file_laid_out_like_its_own(cli):
    path = write_rows("rows.jsonl", [{"passage": f"The fox {n} hid.", "answer": "fox"} for n in range(12)])
    small = ["model=pointer_generator", "model.hidden=4", "task.max_answer=3", "trainer.max_steps=1"]
    qa_zoo.train(*small, "data=files", f"data.train={path}", "data.pairs=true", "run_dir=run")
    assert len(cli("predict", "run", "--input", path).out.splitlines()) == 12
    assert "no column named question" in cli("predict", "run", "data.pairs=false", "--input", path).err
