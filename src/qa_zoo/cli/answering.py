"""The commands that answer questions. A function's docstring is its command's help."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import qa_zoo
from qa_zoo.cli import inputs, printing
from qa_zoo.config.hub import locate_model
from qa_zoo.data.io.archives import read_text
from qa_zoo.errors import InputError
from qa_zoo.runs.files import write_whole
from qa_zoo.runs.folder import read_description
from qa_zoo.terminal import console

_MOST_PICTURES = 100


def predict(arguments: Namespace) -> None:
    """Answer a question, a file of them, or examples of the run's own data."""
    stored = read_description(locate_model(arguments.run))
    changes, data_overrides = inputs.changes(arguments.overrides)
    inputs.check_new(arguments, report="HTML")
    if arguments.id:
        examples = iter(inputs.stored_examples(stored["data"], arguments, data_overrides))
    else:
        examples = inputs.questions(stored["data"], arguments, data_overrides)
    model = qa_zoo.load(arguments.run, backend=arguments.backend, changes=changes)
    if arguments.report:
        from qa_zoo.figures.explanation import page

        shown = list(islice(examples, _MOST_PICTURES + 1))
        examples = chain(shown, examples)
        write_whole(arguments.report, page(model.explanations(shown[:_MOST_PICTURES], prepared=bool(arguments.id))))
        extent = f", for the first {_MOST_PICTURES}" if len(shown) > _MOST_PICTURES else ""
        console.print(f"Wrote {arguments.report}{extent}")
    for prediction in model.predict(examples, prepared=bool(arguments.id)):
        if arguments.passage and model.task.points and not prediction.ranking:
            raise InputError("This reader points into the passage, which mentions nothing that it may answer.")
        if arguments.json:
            print(json.dumps(prediction.to_json()))
        else:
            printing.prediction(prediction, with_id=not arguments.passage)


def ask(arguments: Namespace) -> None:
    """Answer questions from a folder of documents, and say where each answer stands."""
    questions: Iterable[str] = _typed_questions()
    if arguments.question is not None:
        questions = [arguments.question]
    elif arguments.input:
        questions = [line.strip() for line in read_text(arguments.input).split("\n") if line.strip()]
        if not questions:
            raise InputError(f"{arguments.input} holds no questions. Put one on each line.")
    if not arguments.documents.exists():  # Say so before any model is downloaded.
        raise InputError(f"{arguments.documents} does not exist. Give a folder of documents.")
    library = qa_zoo.library(arguments.run, arguments.documents, arguments.ranker)
    for question in questions:
        found = library.ask(question, arguments.passages)
        if arguments.json:
            print(json.dumps({"question": question} | found.to_json()))
        else:
            is_on_screen = arguments.question is not None or (not arguments.input and sys.stdin.isatty())
            printing.found(found, None if is_on_screen else question)
        sys.stdout.flush()


def _typed_questions() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            console.print("\nQuestion (Ctrl-D ends): ", end="")
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line.strip()


def serve(arguments: Namespace) -> None:
    """Answer questions over HTTP, and on a page for your browser."""
    from qa_zoo.inference import server

    with server.listen(arguments.host, arguments.port) as listener:
        model = qa_zoo.load(arguments.run)
        server.run(model, arguments.documents, listener)
