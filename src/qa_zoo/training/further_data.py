"""A job's further training data: that of `data.mix`, and that of a reader's other tasks."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from qa_zoo import options
from qa_zoo.config.compose import Config, choices, compose
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.datamodule import QaDataModule
from qa_zoo.data.mixing import MIN_WEIGHT, Cycle
from qa_zoo.data.multitask import MultitaskDataModule
from qa_zoo.errors import InputError
from qa_zoo.training.pairs import check_pair

_Weight = Annotated[float, Field(ge=MIN_WEIGHT, le=1 / MIN_WEIGHT)]


def mixed_corpora(data: QaDataModule, config: Config) -> dict[str, tuple[Corpus, float]]:
    """Find the data sets and files that `data.mix` names, and refuse any that the reader cannot learn from."""

    def corpora(mix: dict[str, _Weight] | None) -> dict[str, tuple[Corpus, float]]:
        return {name: (_mixed_corpus(name, data, config), weight) for name, weight in (mix or {}).items()}

    return options.call(corpora, "data", {"mix": config["data"].get("mix")})


def _mixed_corpus(name: str, data: QaDataModule, config: Config) -> Corpus:
    if name == config["data"]["name"] or name == "files":
        raise InputError(f"data.mix cannot name {name}. Give other data sets, or the paths of files.")
    if name in choices("data"):
        node = compose([f"data={name}"])["data"]
    elif Path(name).is_file():
        node = compose(["data=files"])["data"] | {"train": name, "validation": name}  # So none is held out.
    else:
        raise InputError(f"data.mix: {name} is neither a file nor one of the data sets that `list` names.")
    corpus = Corpus.from_config(node | {"limit": data.corpus.limit})
    check_pair(config["model"]["name"], data.task, corpus.source)
    return corpus


def mix_notes(data: QaDataModule) -> list[str]:
    """Prepare the corpora of the mix, and say how much of each is trained on."""
    notes = []
    for name, (corpus, weight) in data.mix.items():
        table = corpus.table("train", data.task)
        if not (count := len(data.mixed_rows(corpus))):
            raise InputError(f"data.mix: this reader can give no answer of {name}. {data.task.reach}.")
        label = Path(name).name
        notes.append(f"{label} train: {count:,} of {len(table):,} examples, mixed in with weight {weight:g}.")
        notes += [f"{label} {note}" for note in corpus.notes("train", table.tally)]
    return notes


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
        notes += [f"{skill} {note}" for note in corpus.notes("train", table.tally)]
    return MultitaskDataModule(data, corpora, cycle), notes
