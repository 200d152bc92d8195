"""One self-contained page on a run, or on a sweep."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from qa_zoo.errors import InputError
from qa_zoo.figures import charts
from qa_zoo.figures.explanation import render
from qa_zoo.inference.probing import weights_digest
from qa_zoo.reports import probes, tables
from qa_zoo.reports.compare import compare_or_list
from qa_zoo.reports.curves import curves_of, kept_points
from qa_zoo.reports.example_list import Browser, browser
from qa_zoo.reports.predictions import SavedPredictions
from qa_zoo.reports.scores import SplitScores, held_out_splits, score_cells, stored_scores
from qa_zoo.runs import schemas
from qa_zoo.runs.files import read_mapping
from qa_zoo.runs.folder import Run
from qa_zoo.runs.published import published


def run_report(run: Run, split: str | None = None) -> str:
    """Show a run's scores beside the paper's, its curves, its probes, its subsets and its examples."""
    status, config, metrics = run.status(), run.config(), run.metrics()
    if status["state"] != "finished":
        raise InputError(f"{run.path} has not finished ({status['state']}). Continue it with resume={run.path}.")
    split, scores = _split([run], split), stored_scores(run)
    saved = SavedPredictions.of(run, split)
    if not scores[split].uncertainty and saved.scorer and saved.examples:
        scores[split] = scores[split]._replace(uncertainty=saved.scorer.uncertainty(saved.predictions, saved.examples))
    overall = {
        name: own._replace(scores={key: value for key, value in own.scores.items() if "/" not in key})
        for name, own in scores.items()
    }
    effort = "{steps:,} steps in {seconds:,.0f} s. ".format(**metrics["train"]) if metrics["train"]["steps"] else ""
    return render(
        "report.html",
        title=f"{config['model']['name']} on {status['title']}",
        subtitle=f"{effort}Run {run.path.resolve().name}",
        table=score_cells("", overall, published(config)),
        notes=status["notes"],
        training=_training({"": [run]}, status["metric"]),
        probes=_probes(run),
        subsets=_subsets(scores[split], status["metric"]),
        browser=browser(f"Examples of {split}", {"": saved}, dict(enumerate(saved.verdicts()))),
    )


def sweep_report(folder: Path, runs: Sequence[Run], split: str | None = None) -> str:
    """Show the comparison, every seed's curves, and the examples on which the two best systems disagree."""
    result = compare_or_list(runs)
    named = {group.name: group.runs for group in result.groups}
    titles = dict.fromkeys(group.runs[0].status()["title"] for group in result.groups)
    return render(
        "report.html",
        title=f"Sweep {folder.resolve().name}",
        subtitle=f"{len(runs)} runs on {' and '.join(titles)}",
        table=tables.cells(result),
        notes=tables.footnotes(result),
        training=_training(named, result.metric),
        browser=_disagreements(named, result.metric, split) if result.tested_on else None,
    )


def _split(runs: Sequence[Run], asked: str | None) -> str:
    scored = [split for split in ("validation", "test") if all(split in held_out_splits(r.status()) for r in runs)]
    if asked and asked not in scored:
        raise InputError(f"{runs[0].path} was not scored on {asked}, only on {' and '.join(scored)}.")
    return asked or scored[0]


def _disagreements(groups: Mapping[str, Sequence[Run]], metric: str, asked: str | None) -> Browser | None:
    """Each of the two best rows is represented by its first run. With one row, two of its seeds are compared."""
    pair = {name: runs[0] for name, runs in list(groups.items())[:2]}
    if len(pair) < 2:
        pair = {f"run {run.path.name}": run for runs in groups.values() for run in runs[:2]}
    if len(pair) < 2:
        return None
    split = _split(list(pair.values()), asked)
    one, other = (SavedPredictions.of(run, split, with_examples=not place) for place, run in enumerate(pair.values()))
    if len(one.records) != len(other.records):
        raise InputError(f"The {split} predictions of {one.run.path} or {other.run.path} are cut short.")
    sign = 1 if one.run.status()["higher_is_better"] else -1
    gains = (sign * (ours["score"] - theirs["score"]) for ours, theirs in zip(one.records, other.records, strict=True))
    verdicts = {
        row: "right: A is better" if gain > 0 else "wrong: B is better" for row, gain in enumerate(gains) if gain
    }
    first, second = pair
    found = browser(f"Where two systems disagree, on {split}", {f"A: {first}": one, f"B: {second}": other}, verdicts)
    found.notes.insert(0, f"A is {first}, and B is {second}. The first column is A's {metric}.")
    return found


def _training(groups: Mapping[str, Sequence[Run]], metric: str) -> dict[str, str]:
    kept = kept_points([run for runs in groups.values() for run in runs])
    drawn = {}
    for key, title, marked in (
        ("train/loss", "Training loss", []),
        (f"validation/{metric}", f"Validation {metric}", kept),
    ):
        lines = curves_of(groups, key)
        if sum(len(steps) for own in lines.values() for steps, _ in own) > 1:
            drawn[title] = charts.curves(title, lines, marked)
    return drawn


def _probes(run: Run) -> dict[str, Any] | None:
    if not run.probes.exists():
        return None
    found = read_mapping(run.probes, schemas.Probes)
    if found["weights"] != weights_digest(run.path):  # The run has been resumed since.
        return None
    drawn = {}
    if calibration := found["calibration"]:
        drawn["Reliability"] = charts.reliability(calibration["bins"])
        drawn["Coverage"] = charts.accuracy_against_coverage(calibration["coverage"], calibration["accuracy"])
    return {"table": probes.cells(found), "notes": probes.notes(found), "charts": drawn}


def _subsets(split: SplitScores, metric: str) -> dict[str, list[dict[str, Any]]]:
    """Make one table of the subsets whose names start with the same word."""
    groups = defaultdict(list)
    for key in split.scores:
        if key.startswith(f"{metric}/"):
            groups[key.partition("/")[2].partition("_")[0]].append(key.partition("/")[2])
    found = {}
    for names in groups.values():
        by_place = zip(*(name.split("_")[:-1] for name in names), strict=False)
        shared = "_".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, by_place))
        highest, rows = max(split.scores[f"{metric}/{name}"] for name in names) or 1, []
        for name in names:
            cells = split.cells(f"{metric}/{name}")
            share = 0 if cells[0] == "too few" else round(100 * split.scores[f"{metric}/{name}"] / highest)
            rows.append(
                {
                    "name": name,
                    "label": name.removeprefix(f"{shared}_").replace("_", " "),
                    "cells": cells,
                    "share": share,
                }
            )
        found[shared.replace("_", " ") or names[0].partition("_")[0]] = rows
    return found
