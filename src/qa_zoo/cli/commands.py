"""Everything but training. A function's docstring is its command's help."""

import json
import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import qa_zoo
from qa_zoo.cli import printing
from qa_zoo.config import groups, overrides, settling
from qa_zoo.data.example import SPLITS, Example, Passage
from qa_zoo.errors import InputError
from qa_zoo.runs.folder import DESCRIPTION, Run, find_model, read_mapping, write_json_lines, write_whole
from qa_zoo.terminal import console

_MOST_PICTURES = 100


def list_choices(arguments: Namespace) -> None:
    """Name the models, data sets and other choices."""
    choices = {group: groups.choices(group) for group in groups.GROUPS}
    if arguments.json:
        print(json.dumps(choices))
    else:
        printing.choices(choices)


def composed(arguments: Namespace, name: str, allowed: tuple[str, ...] = ("data.",)) -> groups.Config:
    """Compose the config of a data set with a command's trailing overrides."""
    for override in arguments.overrides:
        if not override.lstrip("+").startswith(allowed):
            raise InputError(f"{override} does not apply here, where only options such as data.subset=CN do.")
    return groups.compose(overrides.prepare([f"data={overrides.quoted(name)}", *arguments.overrides]))


def _located(data: dict[str, Any], arguments: Namespace) -> dict[str, Any]:
    if not arguments.path:
        return data
    elsewhere = dict.fromkeys(("train", "validation", "test", "hub")) if data["name"] == "files" else {}
    return data | elsewhere | {"path": arguments.path, "file_split": arguments.split or "validation", "splits": None}


def _for_another_file(data: dict[str, Any]) -> dict[str, Any]:
    """Let a new file name its columns as the run's training file did, or in the usual way."""
    return data | {"columns": {}, "usual_columns": data["columns"]} if data["name"] == "files" else data


def _take_changes(arguments: Namespace) -> dict[str, Any]:
    """Take the overrides of a saved model's settings out of the command's."""
    own = [override for override in arguments.overrides if override.startswith(("model.", "task."))]
    arguments.overrides = [override for override in arguments.overrides if override not in own]
    return {key: override.value() for key, override in overrides.parse(own).items()}


def _check_new(arguments: Namespace, *flags: str) -> None:
    for flag in flags:
        if (path := getattr(arguments, flag)) and path.exists():
            raise InputError(f"{path} already exists. Choose another --{flag}.")


def inspect(arguments: Namespace) -> None:
    """Show a data set's sizes, lengths, overlaps and a few examples."""
    allowed = ("data.", "model=", "task.", "embedding.vocabulary_size=")
    config = composed(arguments, arguments.data, allowed)
    if not any(override.startswith("model=") for override in arguments.overrides):
        arguments.overrides.append(f"model={config['usual_model']}")
        config = composed(arguments, arguments.data, allowed)
    from qa_zoo.analysis import inspection
    from qa_zoo.data.corpus import Corpus
    from qa_zoo.runs.model import build_task

    corpus = Corpus.from_config(_located(config["data"], arguments))
    splits = [arguments.split] if arguments.split else SPLITS
    task = build_task(config)
    if config["task"].get("candidates") == "trie":  # Its recall means nothing until the trie is filled.
        task = build_task(config | {"task": config["task"] | task.learn(corpus.table("train", task))})
    found = inspection.inspect(corpus, task, splits, config["embedding"]["vocabulary_size"])
    if arguments.json:
        print(json.dumps(found))
    else:
        printing.inspection(corpus.source.title, found)


def evaluate(arguments: Namespace) -> None:
    """Score a run's model on a split, of its own data or of other data."""
    stored, changes = read_mapping(find_model(arguments.run) / DESCRIPTION), _take_changes(arguments)
    data = _for_another_file(stored["data"]) if arguments.path else stored["data"]
    if arguments.data:
        data = composed(arguments, arguments.data)["data"]
    elif arguments.overrides:
        data = settling.amended(data, composed(arguments, data["name"]), overrides.prepare(arguments.overrides))
    _check_new(arguments, "output", "submission")
    if arguments.output and arguments.submission and arguments.output.resolve() == arguments.submission.resolve():
        raise InputError("--output and --submission name the same file. Give each its own.")
    from qa_zoo.data.corpus import Corpus
    from qa_zoo.inference import scoring

    data = _located(data, arguments)
    corpus, model = Corpus.from_config(data), qa_zoo.load(arguments.run, backend=arguments.backend, changes=changes)
    split = arguments.split or ("validation" if corpus.source.has("validation") else "test")
    if arguments.submission and not corpus.table(split, model.task).tally["labelled"]:
        write_whole(arguments.submission, scoring.submission(model, corpus, split))
        print("{}" if arguments.json else f"The {split} split has no answers to score against. Wrote the submission.")
        return
    evaluation = scoring.evaluate(model, corpus, split).with_slow_scores()
    if arguments.submission:
        write_whole(arguments.submission, evaluation.official())
    if arguments.output:
        write_json_lines(arguments.output, evaluation.records())
    if arguments.json:
        print(json.dumps(evaluation.scores))
    else:
        printing.scores(corpus.source.title, {split: evaluation.scores}, stored | {"data": data})
    for note in scoring.scorable(corpus, split, model.task, model.seen)[1]:
        console.print(note)


def score(arguments: Namespace) -> None:
    """Score any system's predictions, in our format or the benchmark's own."""
    data = _located(composed(arguments, arguments.data)["data"], arguments)
    from qa_zoo.data.corpus import Corpus
    from qa_zoo.inference.grading import grade

    corpus = Corpus.from_config(data)
    split = arguments.split or ("validation" if corpus.source.has("validation") else "test")
    evaluation, notes = grade(arguments.predictions, corpus, split, arguments.protocol)
    if arguments.json:
        print(json.dumps(evaluation.scores))
    else:
        printing.scores(corpus.source.title, {split: evaluation.scores}, {"data": data})
    for note in notes:
        console.print(note)


def predict(arguments: Namespace) -> None:
    """Answer a question, or a file of them."""
    stored, changes = read_mapping(find_model(arguments.run) / DESCRIPTION), _take_changes(arguments)
    _check_new(arguments, "report")
    examples = _typed(arguments) if arguments.input is None else _listed(arguments, stored["data"])
    model = qa_zoo.load(arguments.run, backend=arguments.backend, changes=changes)
    if arguments.report:
        from qa_zoo.pictures.explanation import page

        shown = list(islice(examples, _MOST_PICTURES + 1))
        examples = chain(shown, examples)
        write_whole(arguments.report, page(model.explanations(shown[:_MOST_PICTURES])))
        console.print(f"Wrote {arguments.report}" + f", for the first {_MOST_PICTURES}" * (len(shown) > _MOST_PICTURES))
    for prediction in model.predict(examples):
        if arguments.input is None and model.task.points and not prediction.ranking:
            raise InputError("This reader points into the passage, which mentions nothing that it may answer.")
        if arguments.json:
            print(json.dumps(prediction.to_json()))
        else:
            printing.prediction(prediction, with_id=arguments.input is not None)


def _typed(arguments: Namespace) -> Iterator[Example]:
    if stray := [text for text in (*arguments.passage, *arguments.overrides) if re.fullmatch(r"[\w.]+=\S+", text)]:
        raise InputError(f"{stray[0]} is an override. Those for the model go before --passage; no others apply.")
    if len(titles := arguments.title or [""] * len(arguments.passage)) != len(arguments.passage):
        raise InputError(f"There are {len(arguments.passage)} passages and {len(titles)} titles. Give each its own.")
    passages = tuple(map(Passage, arguments.passage, titles))
    return iter([Example("1", arguments.question, passages, candidates=tuple(arguments.candidate))])


def _listed(arguments: Namespace, data: dict[str, Any]) -> Iterator[Example]:
    if arguments.question or arguments.candidate or arguments.title:
        raise InputError("--question, --candidate and --title go with --passage. With --input, the file holds them.")
    from qa_zoo.data.corpus import Corpus

    given = {"test": str(arguments.input), "usual_columns": data.get("columns", {})}
    source: Any = Corpus.from_config(composed(arguments, "files")["data"] | given).source
    return source.questions()


def report(arguments: Namespace) -> None:
    """Write one HTML page on a run or a sweep: scores, curves, and what the reader did with each example."""
    _check_new(arguments, "output")
    runs, output = Run.find([arguments.run]), arguments.output or arguments.run / "report.html"
    from qa_zoo.analysis.report import run_report, sweep_report

    page = (
        run_report(runs[0], arguments.split) if len(runs) == 1 else sweep_report(arguments.run, runs, arguments.split)
    )
    write_whole(output, page)
    print(output)


def compare(arguments: Namespace) -> None:
    """Tabulate runs by their settings, with the spread over seeds and a significance test."""
    from qa_zoo.analysis import comparison, formats

    result = comparison.compare(Run.find(arguments.runs), rank=not arguments.unranked)
    if arguments.json:
        print(json.dumps(formats.as_json(result)))
    elif arguments.format == "csv":
        print(formats.as_csv(result))
        console.print("\n".join(formats.footnotes(result)))
    elif arguments.format:
        print({"markdown": formats.markdown, "latex": formats.latex}[arguments.format](result))
    else:
        printing.comparison(result)


def ensemble(arguments: Namespace) -> None:
    """Combine runs into one that averages their answers."""
    runs = Run.find(arguments.runs)
    from qa_zoo.inference.ensembling import build_ensemble

    run = build_ensemble(runs, arguments.output, arguments.method)
    if arguments.json:
        print(json.dumps(run.metrics() | {"members": run.config()["runs"]}))
    else:
        print("Members:", ", ".join(run.config()["runs"]))
        printing.finished(run)


def dashboard(arguments: Namespace) -> None:
    """Add a ready-made workspace to a W&B project."""
    from qa_zoo.training.dashboard import workspace

    layout = workspace(arguments.entity, arguments.project, arguments.metric)
    try:
        print(layout.save().url)
    except Exception as error:  # Login, network and API failures share no base class.
        raise InputError(f"W&B did not take the dashboard: {error} Check `wandb login` and the project.") from error
