"""What training on several tasks adds to a job: the other tasks' data."""

from qa_zoo.config.compose import Config
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.datamodule import QaDataModule
from qa_zoo.data.multitask import Cycle, MultitaskDataModule
from qa_zoo.errors import InputError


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
