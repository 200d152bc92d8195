"""The readers under a Trainer of the user's own."""

import json
import shutil
from pathlib import Path

import pytest
import pytorch_lightning as pl
import torch
from pytorch_lightning import callbacks
from pytorch_lightning.loggers import CSVLogger
from pytorch_lightning.tuner import Tuner

import qa_zoo
from qa_zoo.readers.base import Reader
from qa_zoo.readers.cloze.attention_sum import AttentionSumReader
from qa_zoo.runs.model import load_reader
from qa_zoo.training.callbacks.weight_averaging import WeightAveraging
from tests.helpers import ROOT, tiny, train

pytestmark = pytest.mark.filterwarnings("ignore::pytorch_lightning.utilities.warnings.PossibleUserWarning")

FAMILIES = {
    name: own["overrides"].split()
    for name, own in json.loads((ROOT / "tests/e2e/loss_curves.json").read_text()).items()
}
QUESTION = {"passage": "Mary went to the office. John ran to the garden.", "question": "Where is Mary?"}


def trainer(**arguments):
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    return pl.Trainer(accelerator="cpu", **quiet | arguments)


def weights_after(*overrides, **arguments):
    reader, data = qa_zoo.build(*tiny("model.dropout=0", *overrides))
    trainer(**arguments).fit(reader, data)
    return reader.state_dict()


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_fits_tests_predicts_reloads_and_is_saved(name):
    shutil.copytree(ROOT / "tests/formats/1/data", "data")
    reader, data = qa_zoo.build(*FAMILIES[name])
    more = [callbacks.LearningRateMonitor(), callbacks.EMAWeightAveraging(), callbacks.ModelCheckpoint("kept")]
    own = pl.Trainer(
        accelerator="cpu",
        max_epochs=2,
        accumulate_grad_batches=2,
        gradient_clip_val=1.0,
        log_every_n_steps=1,
        logger=CSVLogger("logs"),
        callbacks=more,
    )
    (before,) = own.validate(reader, data)
    own.fit(reader, data)
    (scores,) = own.test(reader, data)
    assert {key.replace("test/", "validation/") for key in scores} & before.keys()
    header = Path(own.logger.log_dir, "metrics.csv").read_text().splitlines()[0]
    assert all(prefix in header for prefix in ("train/loss", "validation/", "test/", "lr-"))

    predictions = [prediction for batch in own.predict(reader, data) for prediction in batch]
    table = data.table("test")
    assert [prediction.id for prediction in predictions] == [table.example(row).id for row in range(len(table))]
    reloaded = type(reader).load_from_checkpoint(own.checkpoint_callback.best_model_path)
    torch.testing.assert_close(dict(reloaded.named_parameters()), dict(reader.named_parameters()), rtol=0, atol=0)
    qa_zoo.save(reader, "saved")
    assert trainer().test(qa_zoo.load("saved").reader, data, verbose=False) == [scores]


def test_it_trains_as_a_run_does():
    run = train(
        "run", "model.dropout=0", "trainer.precision=32", "trainer.max_steps=12", "trainer.val_check_interval=12"
    )
    weights = weights_after(max_steps=12, gradient_clip_val=10.0, callbacks=[WeightAveraging()])
    torch.testing.assert_close(weights, load_reader(run.model).state_dict(), rtol=0, atol=0)


def test_the_trainers_clipping_and_accumulation_take_effect():
    sgd = ["optimizer=sgd", "optimizer.lr=1"]
    start = qa_zoo.build(*tiny())[0].state_dict()
    clipped = weights_after(*sgd, max_steps=1, gradient_clip_val=0.01)
    assert torch.nn.utils.get_total_norm([clipped[name] - start[name] for name in start]) == pytest.approx(
        0.01, rel=1e-3
    )
    by_value = weights_after(*sgd, max_steps=1, gradient_clip_val=1e-3, gradient_clip_algorithm="value")
    assert max((by_value[name] - start[name]).abs().max() for name in start) == pytest.approx(1e-3, rel=1e-3)
    accumulated = weights_after(*sgd, "data.batch_size=4", max_steps=7, accumulate_grad_batches=2)
    torch.testing.assert_close(accumulated, weights_after(*sgd, max_steps=7))


def test_accumulation_on_a_schedule_and_early_stopping():
    stop = callbacks.EarlyStopping("validation/accuracy", mode="max", min_delta=100, patience=1)
    own = trainer(max_epochs=9, callbacks=[callbacks.GradientAccumulationScheduler({1: 2}), stop])
    own.fit(*qa_zoo.build(*tiny()))
    assert (own.current_epoch, own.global_step) == (2, 5 + 3)


def test_the_rate_that_the_tuner_finds_is_the_one_trained_with():
    reader, data = qa_zoo.build(*tiny("scheduler=none"))
    own = trainer(max_steps=3)
    found = Tuner(own).lr_find(reader, datamodule=data, num_training=20).suggestion()
    own.fit(reader, data)
    assert own.optimizers[0].param_groups[0]["lr"] == found != 0.003
    assert own.global_step == 3


def test_lightnings_own_checkpoint_resumes_within_an_epoch():
    saver = callbacks.ModelCheckpoint("kept", "{step}", every_n_train_steps=7)
    whole = weights_after("scheduler=cosine", max_steps=12, enable_checkpointing=True, callbacks=[saver])
    reader, data = qa_zoo.build(*tiny("model.dropout=0", "scheduler=cosine"))
    trainer(max_steps=12).fit(reader, data, ckpt_path="kept/step=7.ckpt")
    torch.testing.assert_close(reader.state_dict(), whole, rtol=0, atol=0)


def test_a_runs_checkpoint_of_any_format_loads_as_its_reader(trained):
    for run in (trained.path, ROOT / "tests/formats/1/cloze"):
        reader = Reader.load_from_checkpoint(run / "checkpoints/last.ckpt", model={"dropout": 0.125})
        qa_zoo.save(reader, folder := f"saved-{run.name}")
        assert qa_zoo.load(folder).answer(**QUESTION) == qa_zoo.load(run).answer(**QUESTION)
        assert reader.hparams.model["dropout"] == 0.125
    with pytest.raises(qa_zoo.InputError, match="which is no AttentionSumReader"):
        AttentionSumReader.load_from_checkpoint(trained.checkpoint)


def test_a_saved_reader_knows_what_it_was_trained_on_and_overwrites_nothing(cli):
    reader, _ = qa_zoo.build(*tiny())
    qa_zoo.save(reader, "saved")
    assert "was trained on" in cli("evaluate", "saved", "--split", "train").err
    with pytest.raises(qa_zoo.InputError, match="already exists"):
        qa_zoo.save(reader, "saved")


def test_scores_do_not_depend_on_the_trainers_precision_and_a_reader_need_not_learn(trained):
    reader, data = qa_zoo.load(trained.path).reader, qa_zoo.build(*tiny())[1]
    assert trainer(precision="bf16-mixed").predict(reader, data) == trainer().predict(reader, data)
    (scores,) = trainer().test(*qa_zoo.build("model=heuristic", "data.evaluation_size=20"), verbose=False)
    assert 0 < scores["test/accuracy"] < 100


@pytest.mark.slow
def test_two_ranks_of_ones_own_agree_with_one():
    two = weights_after("optimizer=sgd", max_steps=7, devices=2, strategy="ddp_spawn")
    torch.testing.assert_close(two, weights_after("optimizer=sgd", max_steps=7))
