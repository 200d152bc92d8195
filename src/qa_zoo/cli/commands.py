"""The commands that neither train, score nor answer. A function's docstring is its command's help."""

import json
from argparse import Namespace

from rich.filesize import decimal

from qa_zoo import options
from qa_zoo.cli import inputs, printing
from qa_zoo.config import compose, resolve
from qa_zoo.data.example import SPLITS
from qa_zoo.errors import InputError
from qa_zoo.runs.files import write_whole
from qa_zoo.runs.folder import Run
from qa_zoo.terminal import console


def list_choices(arguments: Namespace) -> None:
    """Name the models, data sets and other choices."""
    choices = {group: compose.choices(group, arguments.config_dir) for group in compose.GROUPS}
    if arguments.json:
        print(json.dumps(choices))
    else:
        printing.choices(choices)


def inspect(arguments: Namespace) -> None:
    """Show a data set's sizes, lengths, overlaps and a few examples."""
    allowed = ("data.", "model=", "task.", "embedding.vocabulary_size=")
    config = inputs.composed(arguments.data, arguments.overrides, arguments.config_dir, allowed)
    if not any(override.startswith("model=") for override in arguments.overrides):
        overrides = [*arguments.overrides, f"model={config['usual_model']}"]
        config = inputs.composed(arguments.data, overrides, arguments.config_dir, allowed)
    from qa_zoo.data.corpus import Corpus
    from qa_zoo.reports.inspect import inspect
    from qa_zoo.runs.model import build_task

    corpus = Corpus.from_config(inputs.located(config["data"], arguments))
    splits = [arguments.split] if arguments.split else SPLITS
    task = build_task(config)
    if not corpus.source.is_benchmark or config["task"].get("candidates") == "trie":
        # What is reachable depends on what is learned. A file that stands alone is seen as if it were trained on.
        learned_from = next((split for split in SPLITS if corpus.source.has(corpus.origin(split))), "train")
        task = build_task(config | {"task": config["task"] | task.learn(corpus.table(learned_from, task))})
    size = {"vocabulary_size": config["embedding"]["vocabulary_size"], "generates": config["model"].get("generates")}
    found = options.call(inspect, "embedding", size, corpus, task, splits)
    if arguments.json:
        print(json.dumps(found))
    else:
        printing.inspection(corpus.source.title, found)


def push(arguments: Namespace) -> None:
    """Put a run's model on the Hugging Face hub, in private unless told otherwise."""
    from qa_zoo.reports.push import push

    print(push(arguments.run, arguments.repository, public=arguments.public))


def pipeline(arguments: Namespace) -> None:
    """Join a reader, a ranker and an entailment check into one run, tune their weights, and score each stage."""
    resolve.anchor_paths(config := inputs.composed(arguments.data, arguments.overrides, arguments.config_dir))
    from qa_zoo.inference.pipeline_tuning import build_pipeline

    run = build_pipeline(arguments.run, arguments.ranker, arguments.entailment, config["data"], arguments.output)
    if arguments.json:
        print(json.dumps(run.metrics()))
    else:
        printing.finished(run)


def report(arguments: Namespace) -> None:
    """Write one HTML page on a run or a sweep: scores, curves, and what the reader did with each example."""
    inputs.check_new(arguments, output="HTML")
    runs, output = Run.find([arguments.run]), arguments.output or arguments.run / "report.html"
    from qa_zoo.reports.pages import run_report, sweep_report

    page = (
        run_report(runs[0], arguments.split) if len(runs) == 1 else sweep_report(arguments.run, runs, arguments.split)
    )
    write_whole(output, page)
    print(output)


def compare(arguments: Namespace) -> None:
    """Tabulate runs by their settings, with the spread over seeds and a significance test."""
    from qa_zoo.reports import plots, tables
    from qa_zoo.reports.compare import compare

    if arguments.x and not arguments.plot:
        raise InputError("--x goes with --plot FILE.")
    if arguments.plot and arguments.plot.exists():
        raise InputError(f"{arguments.plot} already exists. Choose another --plot.")
    kind = plots.figure_format(arguments.plot) if arguments.plot else None
    result = compare(Run.find(arguments.runs), rank=not arguments.unranked, baseline=arguments.baseline)
    if kind:
        write_whole(arguments.plot, plots.plot(result, arguments.x, kind))
        console.print(f"Wrote {arguments.plot}")
    if arguments.json:
        print(json.dumps(tables.as_json(result)))
    elif arguments.format == "csv":
        print(tables.as_csv(result))
        console.print("\n".join(tables.footnotes(result)))
    elif arguments.format:
        print({"markdown": tables.markdown, "latex": tables.latex}[arguments.format](result))
    else:
        printing.comparison(result)


def ensemble(arguments: Namespace) -> None:
    """Combine runs into one that averages their answers."""
    runs = Run.find(arguments.runs)
    from qa_zoo.inference.ensemble import build_ensemble

    run = build_ensemble(runs, arguments.output, arguments.method)
    if arguments.json:
        print(json.dumps(run.metrics() | {"members": run.config()["runs"]}))
    else:
        print("Members:", ", ".join(run.config()["runs"]))
        printing.finished(run)


def cache(arguments: Namespace) -> None:
    """Show the prepared data that is kept on disk, or clear it."""
    from qa_zoo.data.cache import store
    from qa_zoo.data.io import archives

    folder, limit = archives.cache_folder(), store.size_limit()
    if arguments.clear:
        deleted = store.evict(0)
        console.print(f"Entries deleted: {len(deleted):,} ({decimal(sum(entry.size for entry in deleted))}).")
    entries = store.entries()
    if arguments.json:
        listed = [{"name": e.name, "bytes": e.size, "last_used": e.last_used, "in_use": e.in_use} for e in entries]
        total = sum(entry.size for entry in entries)
        print(json.dumps({"folder": str(folder), "bytes": total, "limit_bytes": limit, "entries": listed}))
    else:
        printing.cache(folder, entries, limit)


def dashboard(arguments: Namespace) -> None:
    """Add a ready-made workspace to a W&B project."""
    from qa_zoo.reports.dashboard import workspace

    layout = workspace(arguments.entity, arguments.project, arguments.metric)
    try:
        print(layout.save().url)
    except Exception as error:  # Login, network and API failures share no base class.
        raise InputError(f"W&B did not take the dashboard: {error} Check `wandb login` and the project.") from error
