import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import torch

import qa_zoo
from qa_zoo.config.compose import compose
from qa_zoo.data.batches import Batches, Part
from qa_zoo.data.cache.table import Table
from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.sources.stories import Stories
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.runs.model import build_reader

ROOT = Path(__file__).parents[1]

# Five steps an epoch, the last one short.
TINY = {
    "trainer": "cpu",
    "model.hidden": "8",
    "embedding.width": "16",
    "data.train_size": "37",
    "data.evaluation_size": "41",
    "data.batch_size": "8",
}


def tiny(*overrides):
    """Overrides for a run on stories that takes a fraction of a second."""
    given = {override.partition("=")[0] for override in overrides}
    return [*(f"{key}={value}" for key, value in TINY.items() if key not in given), *overrides]


def train(folder, *overrides):
    return qa_zoo.train(f"run_dir={folder}", *tiny(*overrides))


def stories(count):
    return list(Stories(train_size=count).examples("train", Counter()))


def example(passage, question="", answer=None, candidates=(), id="1"):
    return Example(id, question, (Passage(passage),), (Answer(answer),) if answer else (), tuple(candidates))


def read(source, split):
    return list(source.examples(split, Counter()))


def reader_for(examples, *overrides):
    """An untrained reader in evaluation mode, whose vocabulary is the examples' words."""
    config = compose(overrides)
    task = build_reader(config, Vocabulary()).task
    torch.manual_seed(0)
    return build_reader(config, Vocabulary().extended(Table.of(examples, task.featurize).ranked_words(), 1000)).eval()


def batch_of(reader, examples, seed=None):
    batches = Batches(Table.of(examples, reader.task.featurize), reader.task, reader.indexing)
    return batches[[Part(np.arange(len(examples)), seed=seed)]][0]


def logged(run, name):
    """One curve's values, step by step."""
    rows = csv.DictReader((run.path / "curves.csv").read_text().splitlines())
    return [float(row["value"]) for row in rows if row["name"] == name]


def last_weights(run):
    """The average of the weights and the weights themselves, as training left them."""
    checkpoint = torch.load(run.checkpoint, weights_only=True)
    return [
        *checkpoint["state_dict"].values(),
        *checkpoint["callbacks"].get("WeightAveraging", {}).get("trained", {}).values(),
    ]


def assert_identical(left, right):
    torch.testing.assert_close(last_weights(left), last_weights(right), rtol=0, atol=0)


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8", newline="")
    return str(path)


def write_rows(path, rows):
    """Write JSON Lines or parquet, by the suffix."""
    if str(path).endswith(".parquet"):
        import pyarrow.parquet

        Path(path).parent.mkdir(parents=True, exist_ok=True)
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
        return str(path)
    return write(path, "".join(json.dumps(row) + "\n" for row in rows))


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"}
