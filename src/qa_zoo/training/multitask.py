"""What training on several tasks adds to a job: the other tasks' data, and starts from single-task runs."""

from pathlib import Path
from typing import Any

from qa_zoo.config.compose import Config
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.datamodule import QaDataModule
from qa_zoo.data.multitask import Cycle, MultitaskDataModule
from qa_zoo.data.leakage import TrainFingerprints
from qa_zoo.errors import InputError
from qa_zoo.readers.base import Reader
from qa_zoo.readers.generative.multitask import MultitaskSummarizer
from qa_zoo.readers.generative.pointer_generator import PointerGenerator
from qa_zoo.runs.folder import find_model
from qa_zoo.runs.model import load_reader, load_seen


def with_auxiliaries(data: QaDataModule, config: Config) -> tuple[QaDataModule, list[str]]:
    """If the model has several `skills`, add the training data of all but the first, and give the notes on it."""
    if "skills" not in config["model"]:
        if given := {"auxiliary", "warm_start"} & config.keys():
            raise InputError(f"{' and '.join(sorted(given))} can be used only with model=multitask_summarizer.")
        return data, []
    cycle, corpora, notes = Cycle.of(config["model"]["skills"], str(config["model"]["mixing"])), {}, []
    for skill in list(cycle.shares)[1:]:
        if skill not in config["auxiliary"]:
            raise InputError(f"The skill {skill} has no data. Name its data set with +auxiliary.{skill}.name=.")
        try:
            corpus = corpora[skill] = Corpus.from_config({"limit": data.corpus.limit} | config["auxiliary"][skill])
            table = corpus.table("train", data.task)
        except InputError as error:
            raise InputError(f"For auxiliary.{skill}, whose options stand in for those of `data`: {error}") from error
        if not len(table.trainable):
            raise InputError(f"auxiliary.{skill}: none of its {len(table):,} training examples has an answer.")
        notes.append(f"{skill} train: {len(table.trainable):,} of {len(table):,} examples of {corpus.source.title}.")
        notes += [f"{skill} {note}" for note in corpus.caveats("train", table.tally)]
    return MultitaskDataModule(data, corpora, cycle), notes


def warm_start(reader: Reader[Any], config: Config) -> TrainFingerprints:
    """Give tasks the weights of the runs that `warm_start` names, and say what those were trained on."""
    seen = TrainFingerprints()
    if not isinstance(reader, MultitaskSummarizer):
        return seen
    runs = {skill: run for skill, run in config["warm_start"].items() if run}
    if idle := runs.keys() - reader.cycle.shares.keys():
        raise InputError(f"warm_start.{min(idle)} names a run, but model.mixing gives that task no steps.")
    for skill in filter(runs.__contains__, reversed(list(reader.cycle.shares))):  # Shared weights end as the first's.
        earlier = load_reader(folder := find_model(Path(runs[skill])))
        if type(earlier) is not PointerGenerator or _sizes(earlier) != _sizes(reader):
            raise InputError(
                f"warm_start.{skill}={runs[skill]} is not a pointer_generator of this model's sizes. "
                "Keep model.hidden, model.layers and the embedding's width and parts the same."
            )
        reader.network(skill).adopt(earlier)
        seen |= load_seen(folder)
    return seen


def _sizes(network: PointerGenerator) -> list[object]:
    embedder = network.embedder
    parts = [list(embedder.parts), embedder.indexing.vocabulary.fixed]
    return [network.decoder.output.in_features, len(network.encoders), embedder.width, *parts]
