import errno
import os
import shutil
import signal
from pathlib import Path

import pytest
import torch

import qa_zoo
from qa_zoo.errors import DivergedError, InputError, QaZooError, StoppedError
from qa_zoo.readers.cloze.base import ClozeReader
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.runs.folder import Run
from qa_zoo.runs.model import about_weights, load_reader
from qa_zoo.tasks.base import Evaluation
from tests.helpers import assert_identical, logged, snapshot, stories, tiny, train, write, write_rows

SETTINGS = ["model.dropout=0.3", "optimizer.lr_decay_after=1", "trainer.log_every_n_steps=1"]


def resume(run, *overrides):
    return qa_zoo.train(f"resume={run.path}", *overrides)


def curves(run):
    return [line for line in run.curves.read_text().splitlines() if "per_second" not in line]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train(tmp_path_factory.mktemp("unbroken") / "run", *SETTINGS, "trainer.max_steps=13")


@pytest.fixture
def during_step(monkeypatch):
    """Have something happen, once, as a given step begins."""

    def arrange(step, event):
        training_step, pending = TrainableReader.training_step, [event]

        def hooked(reader, batches, batch_idx):
            if reader.global_step + 1 == step and pending:
                pending.pop()(reader)
            return training_step(reader, batches, batch_idx)

        monkeypatch.setattr(TrainableReader, "training_step", hooked)

    return arrange


@pytest.fixture
def scripted_scores(monkeypatch):
    def arrange(*scores):
        evaluate, upcoming = Evaluation.of, list(scores)

        def scripted(answered, protocol):
            result = evaluate(answered, protocol)
            return result._replace(scores={"accuracy": upcoming.pop(0)}) if upcoming else result

        monkeypatch.setattr(Evaluation, "of", scripted)

    return arrange


def test_stopping_after_every_single_step_changes_no_bit(unbroken):
    run = train("run", *SETTINGS, "trainer.max_steps=1")
    for steps in range(2, 14):
        resume(run, f"trainer.max_steps={steps}")
    assert_identical(run, unbroken)
    assert run.metrics()["train"]["steps"] == 13
    assert [path.name for path in Path().iterdir()] == ["run"]


@pytest.mark.parametrize(
    "settings",
    [
        "scheduler=cosine optimizer=adamw trainer.accumulate_grad_batches=2 data.batch_size=4",
        "scheduler=plateau scheduler.patience=0 optimizer.lr=1e-5 trainer.val_check_interval=3",
        "+trainer.limit_train_batches=7 trainer.accumulate_grad_batches=2 data.batch_size=2",
        "scheduler._target_=torch.optim.lr_scheduler.StepLR +scheduler.step_size=1 +scheduler.interval=epoch",
    ],
)
def test_resuming_within_an_epoch_is_exact_with_any_scheduler_and_accumulation(during_step, settings):
    settings = [*settings.split(), "trainer.log_every_n_steps=1", "trainer.max_steps=13"]
    whole = train("whole", *settings)
    assert len(set(logged(whole, "train/learning_rate"))) > 1
    arguments = tiny(*settings, "run_dir=run")
    for step in (2, 5, 9):
        during_step(step, lambda _: os.kill(os.getpid(), signal.SIGTERM))
        with pytest.raises(StoppedError):
            qa_zoo.train(*arguments)
        arguments = ["resume=run"]
    assert_identical(run := qa_zoo.train(*arguments), whole)
    assert curves(run) == curves(whole)


def test_more_steps_stretch_a_schedule_and_one_line_says_so(cli):
    run = train("run", "scheduler=linear", "trainer.max_steps=4", "trainer.log_every_n_steps=1")
    assert "schedule depends on the number of steps" in cli("resume=run", "trainer.max_steps=9").err
    assert logged(run, "train/learning_rate")[4:] == pytest.approx([0.003 * n / 8 for n in (5, 4, 3, 2, 1)])


@pytest.mark.parametrize(
    "phase", ["qa_zoo.data.cache.preparation.TableBuilder.columns", "qa_zoo.readers.base.Reader.test_step"]
)
def test_sigterm_in_preparation_or_final_scoring_stops_cleanly(cli, monkeypatch, phase):
    monkeypatch.setenv("QA_ZOO_CACHE", "cache")
    with monkeypatch.context() as patch:
        patch.setattr(phase, lambda self, batch, batch_idx=0: signal.raise_signal(signal.SIGTERM))
        outcome = cli(*tiny("trainer.max_steps=2", "run_dir=run"))
    assert (outcome.status, "resume=run" in outcome.err, Run(Path("run")).status()["state"]) == (130, True, "stopped")
    assert not list(Path().rglob("*.partial"))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert "test" in resume(Run(Path("run"))).metrics()


@pytest.mark.parametrize(("number", "step"), [(signal.SIGTERM, 3), (signal.SIGINT, 5), (signal.SIGTERM, 13)])
def test_a_signal_saves_first(unbroken, during_step, number, step):
    handler = signal.getsignal(number)
    during_step(step, lambda _: os.kill(os.getpid(), number))
    with pytest.raises(StoppedError, match=f"after step {step}. Continue with resume=run"):
        train("run", *SETTINGS, "trainer.max_steps=13")
    assert (Run(Path("run")).status()["state"], signal.getsignal(number)) == ("stopped", handler)
    run = resume(Run(Path("run")))
    assert_identical(run, unbroken)
    assert curves(run) == curves(unbroken)
    assert run.metrics()["test"] == unbroken.metrics()["test"]


def test_steps_lost_in_a_crash_are_logged_once(unbroken, during_step):
    during_step(9, lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train("run", *SETTINGS, "trainer.max_steps=13")
    assert curves(resume(Run(Path("run")))) == curves(unbroken)


def test_the_best_model_and_the_latest_checkpoint_part_ways(scripted_scores):
    scripted_scores(50, 40, 30)
    run = train("run", "trainer.max_steps=15", "score_test=false")
    assert run.metrics()["validation"] == {"accuracy": 50}
    assert torch.load(run.checkpoint, weights_only=True)["global_step"] == 15
    best = snapshot(run.model)
    scripted_scores(45)
    resume(run, "trainer.max_steps=20")
    assert snapshot(run.model) == best
    assert about_weights(run.model)["step"] == 5


def test_the_saved_weights_are_the_average_that_was_validated(unbroken):
    checkpoint = torch.load(unbroken.checkpoint, weights_only=True)
    average, trained = checkpoint["state_dict"], checkpoint["callbacks"]["WeightAveraging"]["trained"]
    assert about_weights(unbroken.model)["step"] == 13
    torch.testing.assert_close(load_reader(unbroken.model).state_dict(), average, rtol=0, atol=0)
    assert not any(weight.equal(average[name]) for name, weight in trained.items())


def test_patience_counts_from_the_last_gain_and_outlasts_a_resumption(scripted_scores):
    scripted_scores(10, 20, 20, 15)
    run = train("run", "trainer.max_epochs=9", "trainer.patience=2")
    assert run.metrics()["train"]["steps"] == resume(run).metrics()["train"]["steps"] == 20


def test_a_time_limit_ends_with_a_score_and_no_budget(cli):
    run = train("run", "trainer.max_epochs=null", "trainer.max_time=00:00:00:01", "trainer.val_check_interval=100000")
    metrics = run.metrics()
    assert metrics["train"]["seconds"] >= 1
    assert metrics.keys() == {"train", "validation", "test"}
    outcome = cli("resume=run")
    assert (outcome.status, "no budget left" in outcome.err) == (0, True)
    assert run.metrics() == metrics


def test_a_full_disk_leaves_the_last_good_checkpoint(unbroken, during_step, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as disk:
        during_step(7, lambda _: disk.setattr(os, "fsync", full))
        with pytest.raises(QaZooError, match="No space left"):
            train("run", *SETTINGS, "trainer.max_steps=13")
    run = Run(Path("run"))
    assert torch.load(run.checkpoint, weights_only=True)["global_step"] == 5
    assert not list(run.path.rglob("*.partial"))
    assert_identical(resume(run), unbroken)


@pytest.mark.parametrize(
    "spoil",
    [lambda loss: loss * torch.nan, lambda loss: loss + (loss - loss.detach()).sqrt()],
    ids=["loss", "gradient"],
)
def test_a_non_finite_step_stops_the_run_and_names_its_examples(during_step, monkeypatch, spoil):
    loss, seen = ClozeReader.loss, []

    def poison(reader):
        (batch,) = reader.trainer.train_dataloader.dataset[7]
        seen.extend(example.id for example in batch.rows.examples)
        monkeypatch.setattr(ClozeReader, "loss", lambda self, batch: spoil(loss(self, batch)))

    during_step(8, poison)
    with pytest.raises(DivergedError, match="at step 8") as caught:
        train("run", "trainer.max_steps=13")
    assert f"examples {', '.join(seen)}." in str(caught.value)
    run = Run(Path("run"))
    assert run.status()["state"] == "failed"
    assert torch.load(run.checkpoint, weights_only=True)["global_step"] == 5
    assert all(weight.isfinite().all() for weight in load_reader(run.model).parameters())


@pytest.mark.parametrize(
    "change",
    [
        "seed=1",
        "model=attention_sum",
        "model.hidden=9",
        "data=babi",
        "nonsense=1",
        "trainer.max_steps=x",
        "run_dir=other",
    ],
)
def test_resuming_refuses_other_changes_and_touches_nothing(cli, change):
    run = train("run", "trainer.max_steps=2")
    before = snapshot("run")
    outcome = cli("resume=run", change)
    assert (outcome.status, change.partition("=")[0] in outcome.err) == (1, True)
    assert snapshot("run") == before
    assert cli(*tiny("model=gated_attention", "seed=0", "run_dir=run", "resume=run", "trainer.max_steps=3")).status == 0
    assert run.metrics()["train"]["steps"] == 3


def test_two_processes_cannot_train_in_one_folder():
    run = train("run", "trainer.max_steps=2")
    with run.exclusive(), pytest.raises(InputError, match="Another process"):
        resume(run, "trainer.max_steps=3")


def test_a_requeued_slurm_job_goes_on_by_itself(unbroken, during_step, monkeypatch):
    during_step(4, lambda _: os.kill(os.getpid(), signal.SIGTERM))
    with pytest.raises(StoppedError):
        train("run", *SETTINGS, "trainer.max_steps=13")
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    assert_identical(train("run", *SETTINGS, "trainer.max_steps=13"), unbroken)


def own_file(name, count=40):
    rows = [
        {"passage": e.context.replace("Mary", "Zainab"), "question": e.question, "answer": e.answers[0].text}
        for e in stories(count)
    ]
    return write_rows(name, rows)


def test_resuming_refuses_changed_data():
    run = qa_zoo.train(
        "data=files", f"data.train={own_file('own.jsonl')}", "model.hidden=8", "trainer.max_steps=1", "run_dir=run"
    )
    own_file("own.jsonl", 50)
    with pytest.raises(InputError, match="data has changed"):
        resume(run, "trainer.max_steps=2")
    assert resume(run, f"data.train={own_file('moved.jsonl')}", "trainer.max_steps=2").metrics()["train"]["steps"] == 2


def test_resuming_refuses_a_changed_test_file():
    rows = [{"passage": e.context, "question": e.question, "answer": e.answers[0].text} for e in stories(60)]
    for split, start in (("train", 0), ("validation", 20), ("test", 40)):
        write_rows(f"data/{split}.jsonl", rows[start : start + 20])
    run = qa_zoo.train("data=files", "data.path=data", "model.hidden=8", "trainer.max_steps=1", "run_dir=run")
    write_rows("data/test.jsonl", rows[45:])
    with pytest.raises(InputError, match="test data has changed"):
        resume(run, "trainer.max_steps=2")


@pytest.mark.parametrize("other", [[], ["+trainer.limit_val_batches=0"]])
def test_fine_tuning_that_does_harm_keeps_the_start(trained, other):
    ruinous = ["model.hidden=32", "optimizer.lr=3", "optimizer.averaging=0", "trainer.max_steps=5"]
    run = train("run", f"init_from={trained.path}", *ruinous, *other)
    start, after = logged(run, "validation/accuracy")[0], run.metrics()["validation"]["accuracy"]
    assert after == trained.metrics()["validation"]["accuracy"] == pytest.approx(start, abs=1e-3)
    assert (about_weights(run.model)["step"], run.metrics()["train"]["steps"]) == (0, 5)
    assert any("weights that it started from" in note for note in run.status()["notes"])


def test_fine_tuning_keeps_the_weights_and_extends_the_vocabulary():
    first = train("first", "model=stanford", "model.output=table", "trainer.max_steps=3")
    still = ["optimizer=sgd", "optimizer.lr=1e-30", "trainer.max_steps=1", "model.dropout=0.1"]
    second = qa_zoo.train(
        "init_from=first", "data=files", f"data.train={own_file('own.jsonl')}", *still, "run_dir=second"
    )
    old, new = load_reader(first.model), load_reader(second.model)
    known = len(old.indexing.vocabulary)
    assert new.indexing.vocabulary.words[:known] == old.indexing.vocabulary.words
    assert "zainab" in new.indexing.vocabulary.words[known:]
    for before, after in zip(old.parameters(), new.parameters(), strict=True):
        assert after[: len(before)].equal(before)
    assert new.dropout.p == 0.1
    with pytest.raises(InputError, match="do not fit"):
        train("third", "init_from=first", "model.hidden=9")
    with pytest.raises(InputError, match="holds a stanford"):
        train("third", "init_from=first", "model=attention_sum")


def test_resuming_needs_neither_the_parent_run_nor_the_word_vectors(cli):
    train("parent", "trainer.max_steps=1")
    write("vectors.txt", "garden 1 2")
    command = tiny("init_from=parent", "embedding=glove", "embedding.path=vectors.txt", "optimizer=adam")
    assert cli(*command, "run_dir=run", "trainer.max_steps=1").status == 0
    assert cli(*command, "resume=run", "trainer.max_steps=2").status == 0
    assert "cannot change init_from" in cli("resume=run", "init_from=null").err
    shutil.rmtree("parent")
    Path("vectors.txt").unlink()
    assert resume(Run(Path("run")), "trainer.max_steps=3").metrics()["train"]["steps"] == 3
