import os
import shutil
import signal
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from qa_zoo import cli as command_line
from tests.helpers import train

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
# Hypothesis also draws the constants of whichever of our modules are loaded, so its cases would depend on other tests.
providers._get_local_constants = lambda: providers._local_constants

REAL_DATA = os.environ.pop("QA_ZOO_DATA", None)


def pytest_make_parametrize_id(val, argname):
    """Bytes may hold the time, as gzip's do, and every worker must collect the same ids."""
    return argname if isinstance(val, bytes) else None


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Keep the tests away from the user's caches, accounts and the network."""
    home = tmp_path_factory.mktemp("home")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
    with pytest.MonkeyPatch.context() as patch:
        for name in ("QA_ZOO_CACHE", "HF_DATASETS_CACHE", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
            patch.setenv(name, str(home / name.lower()))
        patch.setattr("qa_zoo.metrics.meteor.command", lambda: None)  # Java takes ten seconds to start it.
        patch.setenv("WANDB_MODE", "offline")
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        yield


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def real_data(monkeypatch):
    if not REAL_DATA or not Path(REAL_DATA).is_dir():
        pytest.skip("needs the real data sets in $QA_ZOO_DATA")
    monkeypatch.setenv("QA_ZOO_DATA", REAL_DATA)
    return Path(REAL_DATA)


@pytest.fixture
def chromium():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    return chromium


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process. An uncaught exception, which users would see as a traceback, fails."""

    def run(*arguments):
        capsys.readouterr()
        try:
            command_line.main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A small reader that has learned the stories. Tests must not change its folder."""
    sizes = ["model.hidden=32", "model.dropout=0", "data.train_size=3000", "data.batch_size=32", "optimizer.lr=0.01"]
    return train(tmp_path_factory.mktemp("trained") / "run", *sizes, "trainer.max_steps=400")


@pytest.fixture(scope="session")
def tiny_transformers(tmp_path_factory):
    """Folders with random models: `encoder`, `causal`, `span` and `entailment` read 24, 96, 64 and 64 pieces."""
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

    from tests.helpers import stories

    root = tmp_path_factory.mktemp("transformers")
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    marks, alphabet = ["<s>", "</s>", "<mask>"], pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=330, special_tokens=marks, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([example.context for example in stories(50)], trainer)
    size = tokenizer.get_vocab_size()

    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=size,
        n_positions=96,
        n_embd=16,
        n_layer=1,
        n_head=2,
        initializer_range=0.5,
        bos_token_id=0,
        eos_token_id=1,
    )
    transformers.GPT2LMHeadModel(config).save_pretrained(root / "causal")
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(root / "causal")

    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 1)]
    )
    config = transformers.BertConfig(
        vocab_size=size,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=24,
    )
    transformers.BertModel(config).save_pretrained(root / "encoder")
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, mask_token="<mask>").save_pretrained(
        root / "encoder"
    )

    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", pair="<s> $A </s> $B:1 </s>:1", special_tokens=[("<s>", 0), ("</s>", 1)]
    )
    config.update({"max_position_embeddings": 64, "hidden_size": 32, "initializer_range": 0.1})
    config.id2label = {0: "neutral", 1: "ENTAILMENT"}
    for name, head in (("span", "QuestionAnswering"), ("entailment", "SequenceClassification")):
        getattr(transformers, f"BertFor{head}")(config).save_pretrained(root / name)
        transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<mask>").save_pretrained(
            root / name
        )
    return root
