"""The commands that score a model or a file of predictions. A function's docstring is its command's help."""

import json
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qa_zoo
from qa_zoo.cli import inputs, printing
from qa_zoo.config.hub import locate_model
from qa_zoo.errors import InputError
from qa_zoo.reports.scores import SplitScores
from qa_zoo.runs.files import write_json, write_json_lines, write_whole
from qa_zoo.runs.folder import DESCRIPTION, Run, read_description
from qa_zoo.terminal import console

if TYPE_CHECKING:
    from qa_zoo.data.corpus import Corpus
    from qa_zoo.inference.predictor import Model


def evaluate(arguments: Namespace) -> None:
    """Score a run's model, or each of a sweep's, on a split of its own data or of other data."""
    other_data = arguments.data or arguments.path or arguments.limit or arguments.overrides
    if arguments.save and (other_data or arguments.split == "train"):
        raise InputError("--save stores a run's scores on its own validation or test split, with its own settings.")
    inputs.check_new(arguments, output="JSON Lines", submission="JSON or plain text")
    if not _is_sweep(arguments.run):
        scores: dict[str, Any] = _evaluate(arguments.run, arguments)
    elif arguments.output or arguments.submission:
        raise InputError(f"{arguments.run} is a sweep. Name one of its runs for --output or --submission.")
    else:
        scores = {}
        for run in Run.find([arguments.run]):
            is_finished = run.status()["state"] == "finished"
            console.print(str(run.path) if is_finished else f"{run.path} has not finished, and is left out.")
            if is_finished:
                scores[str(run.path)] = _evaluate(run.path, arguments)
    if arguments.json:
        print(json.dumps(scores))


def _is_sweep(path: Path) -> bool:
    is_model = any((path / name).exists() for name in ("config.yaml", DESCRIPTION, f"model/{DESCRIPTION}"))
    return not is_model and any(path.glob("**/config.yaml"))


def _opened(path: Path, arguments: Namespace) -> tuple["Model", "Corpus", str, dict[str, Any]]:
    """Load a model, and choose the data and the split. Give also the description with that data in it."""
    stored = read_description(locate_model(path))
    changes, data_overrides = inputs.changes(arguments.overrides)
    data = inputs.data_to_evaluate(stored["data"], arguments, data_overrides)
    from qa_zoo.data.corpus import Corpus

    corpus, model = Corpus.from_config(data), qa_zoo.load(path, backend=arguments.backend, changes=changes)
    return model, corpus, inputs.split(arguments, corpus), stored | {"data": data}


def _check_provenance(
    path: Path, model: "Model", corpus: "Corpus", split: str, data: Any, arguments: Namespace
) -> None:
    from qa_zoo.inference import provenance

    if not arguments.path and provenance.is_own_split(path, data, split):
        provenance.check_unchanged(path, corpus, split, model.task)
    if split == "test":
        provenance.recall_validation(path, model, data)


def _evaluate(path: Path, arguments: Namespace) -> dict[str, float]:
    if arguments.save and Run.open(path).status()["state"] != "finished":
        raise InputError(f"{path} has not finished. Continue it with resume={path}.")
    model, corpus, split, description = _opened(path, arguments)
    from qa_zoo.data.leakage import check_scorable
    from qa_zoo.data.sources.base import Size
    from qa_zoo.inference.evaluate import add_results, evaluate, submission
    from qa_zoo.inference.submissions import write_submission

    if arguments.submission and not corpus.table(split, model.task).tally[Size.LABELLED]:
        write_whole(arguments.submission, submission(model, corpus, split))
        if not arguments.json:
            print(f"The {split} split has no answers to score against. Wrote the submission.")
        return {}
    _check_provenance(path, model, corpus, split, description["data"], arguments)
    evaluation = evaluate(model, corpus, split)
    if arguments.save:
        with (run := Run(path)).exclusive():
            add_results(run, corpus, model, split, evaluation)
        evaluation = evaluation._replace(scores=run.metrics()[split])
    else:
        evaluation = evaluation.with_slow_scores()
    if arguments.submission:
        write_whole(arguments.submission, write_submission(evaluation.answered, evaluation.scorer, corpus.source))
    if arguments.output:
        write_json_lines(arguments.output, evaluation.records())
    if not arguments.json:
        is_official = corpus.is_official(split, corpus.table(split, model.task).tally)
        own = SplitScores(evaluation.scores, evaluation.uncertainty(), is_official)
        printing.scores(corpus.source.title, {split: own}, description)
    for note in check_scorable(corpus, split, model.task, model.fingerprints):
        console.print(note)
    return evaluation.scores


def probe(arguments: Namespace) -> None:
    """Test whether a run's model really reads, and how well it is calibrated. On its own data, `report` shows it."""
    model, corpus, split, description = _opened(arguments.run, arguments)
    from qa_zoo.inference.probing import probe, weights_digest

    _check_provenance(arguments.run, model, corpus, split, description["data"], arguments)
    found = probe(model, corpus, split)
    if (arguments.run / "config.yaml").exists() and not (arguments.data or arguments.path or arguments.overrides):
        write_json(Run(arguments.run).probes, found | {"weights": weights_digest(arguments.run)})
    if arguments.json:
        print(json.dumps(found))
    else:
        printing.probes(found)


def score(arguments: Namespace) -> None:
    """Score any system's predictions, in our format or the benchmark's own."""
    data = inputs.located(inputs.composed(arguments.data, arguments.overrides, arguments.config_dir)["data"], arguments)
    from qa_zoo.data.corpus import Corpus
    from qa_zoo.inference.score_file import score_file

    corpus = Corpus.from_config(data)
    split = inputs.split(arguments, corpus)
    evaluation, tally = score_file(arguments.predictions, corpus, split, arguments.protocol)
    if arguments.json:
        print(json.dumps(evaluation.scores))
    else:
        own = SplitScores(evaluation.scores, evaluation.uncertainty(), corpus.is_official(split, tally))
        printing.scores(corpus.source.title, {split: own}, {"data": data})
    for note in corpus.notes(split, tally):
        console.print(note)
