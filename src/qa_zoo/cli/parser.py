"""The commands' arguments."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from qa_zoo import options
from qa_zoo.cli import answering, commands, evaluation, paths
from qa_zoo.config.hub import DEFAULT_READER
from qa_zoo.data.example import SPLITS
from qa_zoo.errors import InputError

_PROTOCOLS = ("accuracy", "squad", "tokens", "hotpotqa", "trec", "captions", "questions", "rouge")
_ENTAILMENT = "cross-encoder/nli-MiniLM2-L6-H768"
_TRAINING = """\
Train and score a reader by giving Hydra overrides instead of a command:

  python -m qa_zoo model=gated_attention data=lambada [data.path=P] [embedding=glove] [run_dir=DIR] [seed=N]
      trainer.max_steps=N  trainer.max_time=00:00:03:00     set a limit
      trainer=ddp trainer.devices=2  logger=wandb           choose devices and logging
      resume=DIR  init_from=DIR                             continue a run, or fine-tune its model
      --cfg job                                             show every option, and stop
  python -m qa_zoo -m model=attention_sum,gated_attention seed=0,1,2 [hydra.sweep.dir=DIR]
"""


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(f"qa_zoo {version('qa-zoo')}")
        parser.exit()


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is not a port: give a whole number up to 65535")
    return int(text)


def _run(command: Callable[[argparse.Namespace], None], arguments: argparse.Namespace) -> None:
    if arguments.config_dir and not arguments.config_dir.is_dir():
        raise InputError(f"{arguments.config_dir} is not a folder. Give the one that holds your data/ or model/.")
    for module in arguments.modules:
        options.import_user_module(module)
    command(arguments)


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        "python -m qa_zoo", description=_TRAINING, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show qa_zoo's version and exit")
    group = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(name: str, command: Callable[[argparse.Namespace], None], *, json: bool = True) -> argparse.ArgumentParser:
        summary = (command.__doc__ or "").rstrip(".")
        sub = group.add_parser(name, help=summary[:1].lower() + summary[1:], description=command.__doc__)
        sub.set_defaults(command=partial(_run, command), modules=[], config_dir=None)
        if json:
            sub.add_argument("--json", action="store_true", help="print JSON alone")
        return sub

    def add_data(sub: argparse.ArgumentParser, *, required: bool) -> None:
        about = "the data set's name" if required else "the data set's name; by default the run's"
        sub.add_argument("--data", required=required, help=about)
        sub.add_argument("--path", help="its folder or archive, or one file to read as --split")
        sub.add_argument("--split", choices=SPLITS)
        sub.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="more options, such as data.rule=chu")

    add("list", commands.list_choices)
    add_data(add("inspect", commands.inspect), required=True)

    evaluate = add("evaluate", evaluation.evaluate)
    evaluate.add_argument("run", type=Path, metavar="RUN_OR_SWEEP")
    add_data(evaluate, required=False)
    evaluate.add_argument("--limit", type=_positive, metavar="N", help="score a seeded sample of N examples")
    evaluate.add_argument("--output", type=Path, help="a new JSON Lines file for the predictions")
    evaluate.add_argument("--submission", type=Path, metavar="FILE", help="a new file in the benchmark's own format")
    evaluate.add_argument("--save", action="store_true", help="store the scores in the run, for compare and report")

    probe = add("probe", evaluation.probe)
    probe.add_argument("run", type=Path)
    add_data(probe, required=False)
    probe.add_argument("--limit", type=_positive, default=1000, metavar="N", help="the sample's size; 1000 by default")

    score = add("score", evaluation.score)
    score.add_argument("predictions", type=Path)
    add_data(score, required=True)
    score.add_argument("--protocol", choices=_PROTOCOLS, help="by default the data set's, or tokens for your own files")

    predict = add("predict", answering.predict)
    predict.add_argument("run", type=Path)
    source = predict.add_mutually_exclusive_group(required=True)
    source.add_argument("--passage", nargs="+", action="extend", metavar="TEXT", help="___ marks a blank")
    source.add_argument("--input", type=Path, metavar="FILE", help="a file of questions")
    source.add_argument("--id", nargs="+", action="extend", help="examples of the run's own data")
    predict.add_argument("--split", choices=SPLITS, help="where to look for --id; by default validation, then test")
    predict.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="such as data.columns.passage=body")
    predict.add_argument("--question", default="", metavar="TEXT")
    predict.add_argument("--candidate", nargs="+", action="extend", default=[], metavar="TEXT")
    predict.add_argument("--title", nargs="+", action="extend", default=[], metavar="TEXT", help="one for each passage")
    predict.add_argument("--report", type=Path, metavar="FILE", help="a new HTML page that shows how it answered")

    ask = add("ask", answering.ask)
    ask.add_argument("--documents", required=True, type=Path, metavar="FOLDER", help="of text, HTML, PDF or Word files")
    asked = ask.add_mutually_exclusive_group()
    asked.add_argument("--question", metavar="TEXT", help="by default, each line of standard input is one")
    asked.add_argument("--input", type=Path, metavar="FILE", help="a text file with a question on each line")
    ask.add_argument("--passages", type=int, default=5, metavar="N", help="how many to retrieve and read")

    serve = add("serve", answering.serve, json=False)
    serve.add_argument("--documents", type=Path, metavar="FOLDER", help="also answer from these, at /ask")
    serve.add_argument("--host", default="127.0.0.1", help="by default, only this machine can connect")
    serve.add_argument("--port", type=_port, default=8000, metavar="N", help="8000 by default; 0 takes a free one")
    for reading in (ask, serve):
        reading.add_argument("run", nargs="?", type=Path, default=DEFAULT_READER, help=f"by default {DEFAULT_READER}")

    push = add("push", commands.push, json=False)
    push.add_argument("run", type=Path)
    push.add_argument("repository", metavar="OWNER/NAME")
    push.add_argument("--public", action="store_true", help="let anyone download it")

    pipeline = add("pipeline", commands.pipeline)
    pipeline.add_argument("run", type=Path, help="a span reader")
    pipeline.add_argument("--output", required=True, type=Path, metavar="DIR")
    pipeline.add_argument("--entailment", nargs="?", const=_ENTAILMENT, metavar="HUB_ID", help=f"such as {_ENTAILMENT}")
    pipeline.add_argument("--data", default="squad_passages", help="the data set to tune and score on")
    pipeline.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="more options, such as data.passages=10")
    for ranking in (ask, pipeline):
        ranking.add_argument("--ranker", type=Path, metavar="RUN", help="a run of model=ap_cnn")

    listing = add("paths", paths.paths)
    listing.add_argument("--question", required=True, metavar="TEXT")
    listing.add_argument("--passage", required=True, nargs="+", action="extend", metavar="TEXT")
    listing.add_argument("--conceptnet", metavar="PATH", help="by default $QA_ZOO_DATA/conceptnet, or else the hub's")
    listing.add_argument("--rule", choices=("code", "paper"), default="code", help="how paths are scored")
    listing.add_argument("--seed", type=int, default=0)

    report = add("report", commands.report, json=False)
    report.add_argument("run", type=Path, metavar="RUN_OR_SWEEP")
    report.add_argument("--output", type=Path, metavar="FILE", help="by default report.html in that folder")
    report.add_argument("--split", choices=SPLITS[1:], help="whose examples to show; by default validation's")

    for running in (evaluate, probe, predict):
        running.add_argument("--backend", choices=("tuned", "stock"), default="tuned", help="stock: no kernels of ours")

    compare = add("compare", commands.compare)
    compare.add_argument("runs", nargs="+", type=Path, metavar="RUN_OR_SWEEP")
    compare.add_argument("--format", choices=("markdown", "latex", "csv"))
    compare.add_argument("--unranked", action="store_true", help="list runs on different data side by side")
    compare.add_argument("--baseline", metavar="NAME", help="the row to test the others against; by default the best")
    compare.add_argument("--plot", type=Path, metavar="FILE", help="a new PDF, SVG or PNG figure")
    compare.add_argument("--x", metavar="SETTING", help="the figure's horizontal axis: a swept setting, or step")

    ensemble = add("ensemble", commands.ensemble)
    ensemble.add_argument("runs", nargs="+", type=Path, metavar="RUN_OR_SWEEP")
    ensemble.add_argument("--output", required=True, type=Path, metavar="DIR")
    ensemble.add_argument("--method", choices=("average", "greedy"), default="average")

    dashboard = add("dashboard", commands.dashboard, json=False)
    dashboard.add_argument("--entity", required=True, help="the W&B user or team")
    dashboard.add_argument("--project", default="qa_zoo")
    dashboard.add_argument("--metric", default="accuracy")

    add("cache", commands.cache).add_argument("--clear", action="store_true", help="delete all that is not in use")

    for name in ("list", "inspect", "evaluate", "probe", "score", "pipeline"):
        group.choices[name].add_argument("--config-dir", type=Path, metavar="DIR", help="your own config groups")
    for name in group.choices.keys() - {"list", "paths", "dashboard", "cache"}:
        group.choices[name].add_argument(
            "--import",
            dest="modules",
            action="append",
            metavar="MODULE",
            help="run the Python module that defines your own reader or data set; may be repeated",
        )
    return parser, group.choices


def command_names() -> list[str]:
    """List the commands."""
    return list(_parsers()[1])


def is_command(word: str) -> bool:
    """Tell a command, even a mistyped one, from an override or one of Hydra's flags."""
    return word.isidentifier() or word == "--version"


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """Read a command's arguments, or else show the general help."""
    parser, subparsers = _parsers()
    if arguments[0] in subparsers:
        return subparsers[arguments[0]].parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments if is_command(arguments[0]) else ["--help"])
